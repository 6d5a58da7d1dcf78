/* Making and asking trees as jobs. */
#include "spatial/tree.h"
#include "jobs/job.h"

enum { BUILD_PASSES = 12, QUERY_PASSES = 4 };

typedef struct {
    mc_bvh old, made; /* `old` is empty but for a refit */
    bool has_mesh;
    int64_t index_base, mesh_base;
} making;

enum { VERTICES, FACES, POINTS, LOW, HIGH };

static mc_status make(mc_call *call) {
    making *what = call->settings;
    const mc_array *const *in = call->inputs;
    mc_mesh mesh = {in[VERTICES], in[FACES], .index_base = what->mesh_base};
    mc_bvh_source source = {what->has_mesh ? &mesh : NULL, in[POINTS], in[LOW], in[HIGH], what->index_base};
    mc_expect_passes(BUILD_PASSES, 0);
    return what->old.tree ? mc_bvh_refit(&what->old, &source, &what->made)
                          : mc_bvh_build(&source, &what->made);
}

static void release_making(void *settings) {
    making *what = settings;
    mc_bvh_release(&what->old);
    mc_bvh_release(&what->made);
}

static const mc_call_kind make_kind = {make, release_making};

static mc_status start_making(mc_tree *old, const mc_bvh_source *source, mc_job **job) {
    if (!source) return mc_fail(MC_ERR_ARGUMENT, "the source is NULL");
    const mc_mesh *mesh = source->mesh ? source->mesh : &(mc_mesh){0};
    making what = {
        {old ? mc_tree_retain(old) : NULL}, {NULL}, source->mesh, source->index_base, mesh->index_base};
    mc_call_request request = {&make_kind,
                               {mesh->vertices, mesh->faces, source->points, source->low, source->high},
                               {NULL},
                               &what,
                               sizeof what};
    return mc_job_start(&request, job);
}

mc_status mc_bvh_build_start(const mc_bvh_source *source, mc_job **job) {
    return start_making(NULL, source, job);
}

mc_status mc_bvh_refit_start(const mc_bvh *bvh, const mc_bvh_source *source, mc_job **job) {
    MC_TRY(mc_bvh_check(bvh));
    return start_making(bvh->tree, source, job);
}

mc_status mc_bvh_finish(mc_job *job, mc_bvh *out) {
    making what;
    MC_TRY(mc_job_finish(job, &make_kind, NULL, 0, &what, sizeof what));
    mc_bvh_release(&what.old);
    return mc_bvh_deliver(MC_OK, what.made.tree, out);
}

enum { MIN, MAX, LIMITS };

/* The call's inputs are the limits, and then the vectors. */
typedef struct {
    mc_bvh bvh;
    mc_query_options options;
    mc_argument limits[LIMITS];
} asking;

static const asking *what_to_ask(mc_call *call) {
    asking *what = call->settings;
    for (int n = 0; n < LIMITS; n++)
        what->limits[n].array = call->inputs[n];
    if (what->options.min) what->options.min = &what->limits[MIN];
    if (what->options.max) what->options.max = &what->limits[MAX];
    mc_expect_passes(QUERY_PASSES, 0);
    return what;
}

/* Evaluating them one by one would search again for each. */
static mc_status store_results(mc_call *call, int count) {
    const mc_array *out = call->outputs;
    return mc_eval_together((const mc_array *[]){&out[0], &out[1], &out[2], &out[3]}, count);
}

static mc_status find_closest(mc_call *call) {
    const asking *what = what_to_ask(call);
    mc_array *out = call->outputs;
    MC_TRY(mc_bvh_closest(&what->bvh, call->inputs[LIMITS], &what->options, &out[0], &out[1], &out[2]));
    return store_results(call, 3);
}

static mc_status cast_rays(mc_call *call) {
    const asking *what = what_to_ask(call);
    mc_array *out = call->outputs;
    MC_TRY(mc_bvh_ray(&what->bvh, call->inputs[LIMITS], call->inputs[LIMITS + 1], &what->options, &out[0],
                      &out[1], &out[2], &out[3]));
    return store_results(call, 4);
}

static void release_asking(void *settings) { mc_bvh_release(&((asking *)settings)->bvh); }

static const mc_call_kind closest_kind = {find_closest, release_asking},
                          ray_kind = {cast_rays, release_asking};

static mc_status start_asking(const mc_call_kind *kind, const mc_bvh *bvh, const mc_array *first,
                              const mc_array *second, const mc_query_options *options, mc_job **job) {
    MC_TRY(mc_bvh_check(bvh));
    asking what = {{mc_tree_retain(bvh->tree)}};
    if (options) what.options = *options;
    if (what.options.min) what.limits[MIN] = *what.options.min;
    if (what.options.max) what.limits[MAX] = *what.options.max;
    mc_call_request request = {
        kind, {what.limits[MIN].array, what.limits[MAX].array, first, second}, {NULL}, &what, sizeof what};
    return mc_job_start(&request, job);
}

mc_status mc_bvh_closest_start(const mc_bvh *bvh, const mc_array *points, const mc_query_options *options,
                               mc_job **job) {
    return start_asking(&closest_kind, bvh, points, NULL, options, job);
}

mc_status mc_bvh_closest_finish(mc_job *job, mc_array *distance, mc_array *index, mc_array *position) {
    return mc_job_finish(job, &closest_kind, (mc_array *[]){distance, index, position}, 3, NULL, 0);
}

mc_status mc_bvh_ray_start(const mc_bvh *bvh, const mc_array *origins, const mc_array *directions,
                           const mc_query_options *options, mc_job **job) {
    return start_asking(&ray_kind, bvh, origins, directions, options, job);
}

mc_status mc_bvh_ray_finish(mc_job *job, mc_array *t, mc_array *index, mc_array *u, mc_array *v) {
    return mc_job_finish(job, &ray_kind, (mc_array *[]){t, index, u, v}, 4, NULL, 0);
}
