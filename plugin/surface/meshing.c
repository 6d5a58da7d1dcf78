#include "surface/meshing.h"

#include "kernels/common/surface/busy_words.h"
#include "ordering/primitives.h"

static const mc_method *method_of(const mc_meshing *m) {
    return m->survey->setup->method == MC_DUAL ? &mc_dual_method : &mc_trilinear_method;
}

static mc_status number_busy_words(mc_meshing *m) {
    const mc_extraction *classic = &m->survey->extraction;
    mc_device device = m->space.scratch.device;
    int64_t bundles = (int64_t)mc_group_count(&classic->lattice) * MC_GROUP_BUNDLES;
    mc_busy_listing listing = {classic->lattice,
                               {.before = classic->busy_before, .count = classic->busy_words}};
    if (!listing.busy.before) {
        MC_TAKE_WORKSPACE(&m->space, bundles + 1, listing.busy.before);
        MC_TRY(MC_RUN_PASS(device, mc_count_busy_words, bundles, &listing));
        MC_TRY(mc_exclusive_scan(device, listing.busy.before, bundles, listing.busy.before,
                                 &listing.busy.count));
    }
    MC_TAKE_WORKSPACE(&m->space, listing.busy.count, listing.busy.words);
    m->busy = listing.busy;
    return MC_OK;
}

mc_status mc_meshing_count(mc_survey *survey, size_t budget, mc_meshing *meshing) {
    const mc_extraction *classic = &survey->extraction;
    *meshing = (mc_meshing){survey, {{classic->device}, budget}};
    if (classic->total.vertices == 0) return MC_OK;
    MC_TRY(mc_check_method_rows(MC_MAX(classic->total.vertices, classic->total.triangles)));
    mc_buffer state;
    MC_TRY(mc_buffer_allocate(MC_CPU, method_of(meshing)->state_size, &state));
    meshing->state = state.data;
    MC_TRY(mc_scratch_keep(&meshing->space.scratch, &state));
    MC_TRY(number_busy_words(meshing));
    MC_TAKE_WORKSPACE(&meshing->space, classic->lattice.extent[0] + 1LL, meshing->before);
    MC_TRY(method_of(meshing)->count(meshing));
    return mc_check_method_rows(MC_MAX(meshing->total.vertices, meshing->total.triangles));
}

mc_status mc_meshing_emit(mc_meshing *meshing, mc_mesh_rows out) {
    out.mirrored = meshing->survey->setup->mirrored;
    return meshing->total.vertices > 0 ? method_of(meshing)->emit(meshing, &out) : MC_OK;
}

mc_status mc_meshing_end(mc_meshing *meshing, mc_status status) {
    return mc_scratch_end(&meshing->space.scratch, status);
}
