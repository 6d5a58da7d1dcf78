/* Meshes from a volume of labels. */
#include "core/threads.h"
#include "labels/cubes.h"
#include "labels/walls.h"

#include <stdlib.h>

enum { PLAIN_PASSES = 12, PASSES_FOR_WALLS = 50, PASSES_TO_SIMPLIFY = 500, MOST_GUESSES = 2 };

/* Simplifying has done as asked if it keeps at most this many times the faces. */
static const double LEEWAY = 1.03;

/* A limit is on the faces of all parts, in which a wall between two counts twice. */
static mc_status simplify(const mc_label_work *work, const mc_simplify_options *options,
                          const mc_walls *walls, mc_simplified *simplified) {
    mc_device device = work->scratch.device;
    int64_t found = 0;
    MC_TRY(mc_count_faces_of_parts(device, walls, &found));
    mc_simplify_goal goal = mc_goal_of_options(options, found);
    const int64_t wanted = goal.face_count;
    goal.label_count = work->survey.part_count + 1;
    *simplified = (mc_simplified){{device}, walls->mesh, .labels = walls->labels};
    /* The share of such walls changes on the way, so the first guess may be too high. */
    for (int guess = 0; guess < MOST_GUESSES && (double)found > (guess ? LEEWAY : 1) * (double)wanted;
         guess++) {
        goal.face_count = (int64_t)((double)wanted / (double)found * (double)simplified->mesh.face_count);
        mc_scratch_end(&simplified->memory, MC_OK);
        MC_TRY(mc_simplify_triangles(device, &walls->mesh, walls->labels, goal, simplified));
        if ((double)simplified->mesh.face_count > LEEWAY * (double)goal.face_count) break;
        MC_TRY(mc_count_faces_of_parts(device, &(mc_walls){simplified->mesh, simplified->labels}, &found));
    }
    return MC_OK;
}

static mc_status share_walls(mc_label_work *work, const mc_label_options *options) {
    mc_device device = work->scratch.device;
    mc_scratch for_net = {device}, for_walls = {device};
    mc_net net;
    mc_walls walls;
    mc_status status = mc_weave_net(&for_net, &work->survey.cells, &net);
    if (status == MC_OK) status = mc_relax_net(device, &net, work->survey.part_count, options->smooth);
    if (status == MC_OK) status = mc_triangulate_net(&for_walls, &net, &work->setup, &walls);
    mc_scratch_end(&for_net, MC_OK);
    mc_scratch_end(&work->scratch, MC_OK); /* the survey's cells */
    mc_simplified simplified = {{device}};
    if (status == MC_OK && options->simplify) {
        status = simplify(work, options->simplify, &walls, &simplified);
        walls = (mc_walls){simplified.mesh, simplified.labels};
    }
    if (status == MC_OK) status = mc_share_out_walls(work, &walls);
    return mc_scratch_end(&for_walls, mc_scratch_end(&simplified.memory, status));
}

typedef struct {
    uint32_t first_entry;
    mc_label_mesh mesh;
} ranked_mesh;

static int compare_first_entries(const void *one, const void *other) {
    uint32_t a = ((const ranked_mesh *)one)->first_entry, b = ((const ranked_mesh *)other)->first_entry;
    return (a > b) - (a < b);
}

static mc_status order_by_appearance(mc_label_work *work) {
    mc_label_meshes *meshes = &work->meshes;
    ranked_mesh *ranked = NULL;
    MC_TAKE(&work->host, meshes->count, ranked);
    for (int64_t n = 0; n < meshes->count; n++)
        ranked[n] = (ranked_mesh){work->survey.found_on_host[n + 1].first_entry, meshes->meshes[n]};
    qsort(ranked, (size_t)meshes->count, sizeof *ranked, compare_first_entries);
    for (int64_t n = 0; n < meshes->count; n++)
        meshes->meshes[n] = ranked[n].mesh;
    return MC_OK;
}

static mc_status mesh_labels(mc_label_work *work, const mc_array *labels, const mc_label_options *options) {
    bool has_walls = options->smooth > 0 || options->simplify;
    if (has_walls) MC_TRY(mc_check_precision_for_walls(&work->setup));
    if (mc_array_size(labels) == 0) return MC_OK;
    mc_expect_passes((has_walls ? PASSES_FOR_WALLS + MC_MIN(options->smooth, INT32_MAX) : PLAIN_PASSES) +
                         (options->simplify ? PASSES_TO_SIMPLIFY : 0),
                     0);
    MC_TRY(mc_survey_labels(&work->scratch, &work->host, labels, &work->setup.order, &work->survey));
    if (work->survey.part_count == 0) return MC_OK;
    MC_TRY(has_walls ? share_walls(work, options) : mc_march_labels(work));
    return order_by_appearance(work);
}

mc_status mc_mesh_labels_with(const mc_array *labels, const mc_label_options *options, mc_label_meshes *out) {
    if (!options || !out) return mc_fail(MC_ERR_ARGUMENT, "the options or the output are NULL");
    if (options->smooth < 0)
        return mc_fail(MC_ERR_ARGUMENT, "smooth must be at least 0, got %lld", (long long)options->smooth);
    if (options->simplify) MC_TRY(mc_check_simplify_options(options->simplify));
    mc_surface_options surface = {mc_integer(0), .closed = true, .index_base = options->index_base,
                                  .affine = options->affine};
    mc_label_work work = {.index_base = options->index_base};
    MC_TRY(mc_surface_set_up(labels, &surface, &work.setup));
    work.scratch.device = labels->view->device;
    mc_status status =
        mc_scratch_end(&work.scratch, mc_scratch_end(&work.host, mesh_labels(&work, labels, options)));
    if (status == MC_OK)
        *out = work.meshes;
    else
        mc_label_meshes_release(&work.meshes);
    return status;
}

mc_status mc_mesh_labels(const mc_array *labels, const mc_affine *affine, int64_t index_base,
                         mc_label_meshes *out) {
    return mc_mesh_labels_with(labels, &(mc_label_options){affine, index_base}, out);
}

void mc_label_meshes_release(mc_label_meshes *meshes) {
    for (int64_t n = 0; n < meshes->count; n++) {
        mc_array_release(&meshes->meshes[n].vertices);
        mc_array_release(&meshes->meshes[n].faces);
    }
    mc_record_free(meshes->meshes);
    *meshes = (mc_label_meshes){0};
}
