/* Taubin, "A signal processing approach to fair surface design" (1995): each vertex steps towards the mean of
 * its neighbours, and then a little further away from it, which undoes the shrinking. */
#include "core/threads.h"
#include "mesh/neighbours.h"

enum { VERTEX_COST = 16 };
static const double TOWARDS = 0.5, AWAY = -0.53;

typedef struct {
    const int64_t *starts, *neighbours;
    const uint64_t *borders;
    const float *from;
    float *to;
    double factor;
} smoothing_step;

static void move_vertices(const void *context, int64_t first, int64_t end) {
    const smoothing_step step = *(const smoothing_step *)context;
    for (int64_t vertex = first; vertex < end; vertex++) {
        mc_vector position = mc_vector_at(step.from, vertex), sum = {0, 0, 0};
        int64_t start = step.starts[vertex], count = step.starts[vertex + 1] - start;
        if (count > 0 && !step.borders[vertex]) {
            for (int64_t slot = start; slot < start + count; slot++)
                sum = mc_vector_add(sum, 1, mc_vector_at(step.from, step.neighbours[slot]));
            mc_vector mean = mc_vector_scale(sum, 1 / (double)count);
            position = mc_vector_add(position, step.factor, mc_vector_add(mean, -1, position));
        }
        mc_vector_store(step.to, vertex, position);
    }
}

static mc_status smooth(mc_host_edit *edit, void *context) {
    int64_t iterations = *(const int64_t *)context;
    const mc_host_mesh *source = &edit->source;
    MC_TRY(mc_host_edit_keep_faces(edit));
    for (int64_t vertex = 0; vertex < source->vertex_count; vertex++)
        mc_host_edit_copy_vertex(edit, vertex, vertex);
    if (iterations == 0) return MC_OK;

    mc_corner_lists lists;
    uint64_t *borders = NULL;
    float *halfway = NULL;
    MC_TRY(mc_list_corners(source, &edit->scratch, &lists));
    MC_TRY(mc_find_borders(source, &edit->scratch, &borders));
    MC_TAKE_ZEROS(&edit->scratch, 3 * source->vertex_count, halfway);
    int64_t *neighbours = lists.corners; /* each corner gives way to the vertex after it */
    for (int64_t slot = 0; slot < 3 * source->face_count; slot++)
        neighbours[slot] = mc_vertex_of(source, mc_next_corner(neighbours[slot]));

    smoothing_step towards = {lists.starts, neighbours, borders, edit->vertices, halfway, TOWARDS};
    smoothing_step away = {lists.starts, neighbours, borders, halfway, edit->vertices, AWAY};
    for (int64_t iteration = 0; iteration < iterations; iteration++) {
        MC_TRY(mc_share_items(move_vertices, &towards, source->vertex_count, VERTEX_COST));
        MC_TRY(mc_share_items(move_vertices, &away, source->vertex_count, VERTEX_COST));
    }
    return edit->normals ? mc_vertex_normals(&edit->made, edit->normals) : MC_OK;
}

mc_status mc_mesh_smooth(const mc_mesh *mesh, const mc_mesh_result *result, int64_t iterations) {
    if (iterations < 0)
        return mc_fail(MC_ERR_ARGUMENT, "iterations must be at least 0, got %lld", (long long)iterations);
    return mc_edit_on_host(mesh, result, smooth, &iterations);
}
