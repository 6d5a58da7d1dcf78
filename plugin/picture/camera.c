/* Where the eye is, and how a mesh fits into its picture, in parallel projection. */
#include "core/scratch.h"
#include "core/threads.h"
#include "mesh/host_mesh.h"

#include <stdatomic.h>

/* How much of its part of the picture the mesh spans. */
static const double FILL = 0.9;

/* Finds the eye's right, up and backward axes. Up is towards +z; seen along z, the front or else +y is up. */
static mc_status find_axes(const mc_render_options *options, mc_frame frame, mc_vector axes[3]) {
    static const mc_vector sides[] = {[MC_VIEW_OBLIQUE] = {0.55, -0.8, 0.42},
                                      [MC_VIEW_FRONT] = {0, -1, 0},
                                      [MC_VIEW_BACK] = {0, 1, 0},
                                      [MC_VIEW_LEFT] = {-1, 0, 0},
                                      [MC_VIEW_RIGHT] = {1, 0, 0},
                                      [MC_VIEW_TOP] = {0, 0, 1},
                                      [MC_VIEW_BOTTOM] = {0, 0, -1}};
    if ((unsigned)options->view > MC_VIEW_DIRECTION)
        return mc_fail(MC_ERR_ARGUMENT, "unknown view %d", (int)options->view);
    mc_vector eye = {options->direction[0], options->direction[1], options->direction[2]};
    if (options->view != MC_VIEW_DIRECTION) {
        eye = sides[options->view];
        if (frame == MC_FRAME_RAS) eye.y = -eye.y;
        if (frame == MC_FRAME_LPS) eye.x = -eye.x;
    }
    axes[2] = mc_vector_unit(eye);
    if (mc_vector_dot(axes[2], axes[2]) == 0)
        return mc_fail(MC_ERR_ARGUMENT, "the view's direction must be finite and not zero");
    bool along_z = hypot(axes[2].x, axes[2].y) < 1e-9;
    mc_vector up = along_z ? (mc_vector){0, frame == MC_FRAME_LPS ? -1 : 1, 0} : (mc_vector){0, 0, 1};
    axes[0] = mc_vector_unit(mc_vector_cross(up, axes[2]));
    axes[1] = mc_vector_cross(axes[2], axes[0]);
    return MC_OK;
}

typedef struct {
    const mc_host_mesh *mesh;
    const mc_vector *axes;
    _Atomic bool *is_used;
    mc_bounds *bounds; /* of each run of MC_TASK_ELEMENTS vertices */
} survey;

static const mc_bounds NO_BOUNDS = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};

static void mark_corners(const void *context, int64_t first, int64_t end) {
    const mc_host_mesh mesh = *((const survey *)context)->mesh;
    _Atomic bool *is_used = ((const survey *)context)->is_used;
    for (int64_t position = first; position < end; position++)
        atomic_store_explicit(&is_used[mc_stored_corner(&mesh, position) - mesh.index_base], true,
                              memory_order_relaxed);
}

static void bound_vertices(const void *context, int64_t first, int64_t end) {
    const survey *s = context;
    mc_bounds bounds = NO_BOUNDS;
    for (int64_t vertex = first; vertex < end; vertex++) {
        if (!s->is_used[vertex]) continue;
        MC_UNROLL
        for (int axis = 0; axis < 3; axis++) {
            double along = mc_vector_dot(mc_vector_at(s->mesh->vertices, vertex), s->axes[axis]);
            bounds.min[axis] = MC_MIN(bounds.min[axis], along);
            bounds.max[axis] = MC_MAX(bounds.max[axis], along);
        }
    }
    s->bounds[first / MC_TASK_ELEMENTS] = bounds;
}

/* Along the eye's axes, of the vertices that faces use. */
static mc_status find_bounds(mc_scratch *scratch, survey *s, mc_bounds *bounds) {
    MC_TRY(mc_host_mesh_check_finite(s->mesh));
    *bounds = s->mesh->face_count ? NO_BOUNDS : (mc_bounds){{0}, {0}};
    int64_t runs = mc_ceil_div(s->mesh->vertex_count, MC_TASK_ELEMENTS);
    MC_TAKE_ZEROS(scratch, s->mesh->vertex_count, s->is_used);
    MC_TAKE(scratch, runs, s->bounds);
    MC_TRY(mc_share_items(mark_corners, s, 3 * s->mesh->face_count, 1));
    MC_TRY(mc_share_items(bound_vertices, s, s->mesh->vertex_count, 1));
    for (int64_t run = 0; run < runs; run++)
        for (int axis = 0; axis < 3; axis++) {
            bounds->min[axis] = MC_MIN(bounds->min[axis], s->bounds[run].min[axis]);
            bounds->max[axis] = MC_MAX(bounds->max[axis], s->bounds[run].max[axis]);
        }
    return MC_OK;
}

static void fit(const mc_bounds *bounds, int64_t right_margin, int64_t bottom_margin, mc_camera *camera) {
    const double *low = bounds->min, *high = bounds->max;
    double width = (double)MC_MAX(camera->width - right_margin, 1),
           height = (double)MC_MAX(camera->height - bottom_margin, 1);
    camera->depth = high[2] - low[2];
    double size = fmax((high[0] - low[0]) / width, (high[1] - low[1]) / height) / FILL;
    size = fmax(size, camera->depth * 1e-15); /* so that the square of a depth in samples fits in a float */
    camera->pixel_size = size > 0 ? size : 1;
    camera->origin[0] = (low[0] + high[0]) / 2 - camera->pixel_size * width / 2;
    camera->origin[1] = (low[1] + high[1]) / 2 - camera->pixel_size * ((double)camera->height - height / 2);
    camera->origin[2] = low[2];
}

mc_status mc_camera_aim(const mc_mesh *mesh, const mc_render_options *options, int64_t right_margin,
                        int64_t bottom_margin, mc_camera *camera) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    *camera = (mc_camera){.width = options->width ? options->width : MC_RENDER_DEFAULT_SIZE,
                          .height = options->height ? options->height : MC_RENDER_DEFAULT_SIZE,
                          .background = {MC_RENDER_BACKGROUND >> 16, MC_RENDER_BACKGROUND >> 8 & UINT8_MAX,
                                         MC_RENDER_BACKGROUND & UINT8_MAX, UINT8_MAX},
                          .opacity = 1};
    if (MC_MIN(camera->width, camera->height) < 1 ||
        MC_MAX(camera->width, camera->height) > MC_RENDER_MOST_SIZE)
        return mc_fail(MC_ERR_ARGUMENT, "a picture's side is 1 to %d pixels", MC_RENDER_MOST_SIZE);
    if (mc_row_count(mesh->faces) > UINT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "at most %u triangles can be drawn", UINT32_MAX);
    mc_vector axes[3];
    MC_TRY(find_axes(options, mesh->frame, axes));
    memcpy(camera->axes, axes, sizeof axes);

    mc_host_mesh host;
    MC_TRY(mc_host_mesh_open(mesh, MC_MESH_VERTICES | MC_MESH_FACES, &host));
    mc_scratch scratch = {0};
    mc_bounds bounds = {{0}, {0}};
    mc_status status = mc_scratch_end(&scratch, find_bounds(&scratch, &(survey){&host, axes}, &bounds));
    mc_host_mesh_close(&host);
    if (status == MC_OK) fit(&bounds, right_margin, bottom_margin, camera);
    return status;
}
