#include "labels/work.h"

#include "mesh/draft.h"

mc_status mc_allocate_parts(mc_label_work *work, const mc_counts *before, mc_made_mesh **made) {
    int64_t count = work->survey.part_count;
    mc_made_mesh *list = NULL;
    MC_TAKE_ZEROS(&work->host, count + 1, list);
    work->meshes.meshes = mc_record_allocate((size_t)count * sizeof *work->meshes.meshes);
    if (!work->meshes.meshes) return MC_ERR_MEMORY;
    for (int64_t part = 1; part <= count; part++) {
        mc_draft draft = {0};
        mc_status status = mc_draft_allocate(
            &draft, work->scratch.device, before[part + 1].vertices - before[part].vertices,
            before[part + 1].triangles - before[part].triangles, (mc_draft_plan){work->index_base});
        mc_scalar label = mc_scalar_of_element(&work->survey.found_on_host[part].label, work->survey.dtype);
        if (label.dtype != MC_FLOAT64 && work->survey.dtype != MC_UINT64) label.dtype = MC_INT64;
        work->meshes.meshes[work->meshes.count++] = (mc_label_mesh){label, draft.vertices, draft.faces};
        MC_TRY(status);
        list[part] = draft.memory;
    }
    return mc_scratch_upload(&work->scratch, list, count + 1, sizeof *list, made);
}
