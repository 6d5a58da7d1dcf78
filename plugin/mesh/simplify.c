/* Fewer triangles, through meshoptimizer. Its edge collapses can pinch a surface, which is then repaired. */
#include "core/features.h"
#include "mesh/neighbours.h"
#include "mesh/unpinch.h"

#ifdef MC_HAVE_MESHOPTIMIZER
#include <meshoptimizer.h>

/* Generous bounds on what meshoptimizer allocates for itself. */
enum { BYTES_PER_VERTEX = 128, BYTES_PER_FACE = 96, MOST_FACES = INT32_MAX / 3 };

static mc_status collapse(mc_host_edit *edit, int64_t target) {
    const mc_host_mesh *source = &edit->source;
    unsigned *corners = NULL;
    size_t count = 0;
    MC_TAKE_ZEROS(&edit->scratch, 3 * source->face_count, corners);
    for (int64_t face = 0; face < source->face_count; face++) {
        unsigned *triple = corners + count;
        for (int corner = 0; corner < 3; corner++)
            triple[corner] = (unsigned)mc_corner(source, face, corner);
        if (triple[0] != triple[1] && triple[1] != triple[2] && triple[2] != triple[0]) count += 3;
    }
    if ((size_t)(3 * target) < count) {
        mc_buffer allowance; /* meshoptimizer would end the process if memory ran out */
        MC_TRY(mc_buffer_count_foreign(
            source->vertex_count * BYTES_PER_VERTEX + source->face_count * BYTES_PER_FACE, &allowance));
        const float any_error = 1; /* as a share of the mesh's extent */
        count = meshopt_simplify(corners, corners, count, source->vertices, source->vertex_count,
                                 3 * sizeof(float), 3 * target, any_error, 0, NULL);
        mc_buffer_free(&allowance);
    }
    mc_host_mesh pinched = {.vertex_count = source->vertex_count,
                            .face_count = (int64_t)count / 3,
                            .vertices = source->vertices,
                            .faces = corners};
    return mc_unpinch(edit, &pinched);
}

/* Backs off, by doubling the target, from a result that has vanished or come open. */
static mc_status simplify(mc_host_edit *edit, void *fraction) {
    const mc_host_mesh *source = &edit->source;
    bool was_closed = false;
    MC_TRY(mc_host_mesh_is_closed(source, &was_closed));
    for (int64_t target = (int64_t)ceil(*(const double *)fraction * (double)source->face_count);;
         target *= 2) {
        MC_TRY(collapse(edit, target));
        mc_scratch_end(&edit->scratch, MC_OK);
        bool good = edit->made.face_count > 0;
        if (good && was_closed) MC_TRY(mc_host_mesh_is_closed(&edit->made, &good));
        if (good || target >= source->face_count) break;
        mc_host_mesh_close(&edit->made);
    }
    return edit->normals ? mc_vertex_normals(&edit->made, edit->normals) : MC_OK;
}

static mc_status simplify_if_able(const mc_mesh *mesh, const mc_mesh_result *result, double fraction) {
    MC_TRY(mc_mesh_check_shapes(mesh));
    if (mc_row_count(mesh->faces) > MOST_FACES || mc_row_count(mesh->vertices) > INT32_MAX)
        return mc_fail(MC_ERR_UNSUPPORTED, "at most %d triangles and %d vertices can be simplified",
                       MOST_FACES, INT32_MAX);
    return mc_edit_on_host(mesh, result, simplify, &fraction);
}
#else
static mc_status simplify_if_able(const mc_mesh *mesh, const mc_mesh_result *result, double fraction) {
    (void)mesh, (void)result, (void)fraction;
    return mc_feature_missing(MC_FEATURE_SIMPLIFY);
}
#endif

mc_status mc_mesh_simplify(const mc_mesh *mesh, const mc_mesh_result *result, double fraction) {
    if (!(fraction > 0 && fraction <= 1))
        return mc_fail(MC_ERR_ARGUMENT, "the fraction kept must be above 0 and at most 1");
    return simplify_if_able(mesh, result, fraction);
}
