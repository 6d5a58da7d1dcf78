#include "mesh/rim.h"

#include <stdatomic.h>

#include "mesh/blocks.h"

enum { TASK_FACES = 1 << 15 };

typedef struct {
    const mc_host_mesh *mesh;
    int64_t first;
    bool by_position;
    _Atomic uint64_t area;
} rim_sum;

MC_INLINE uint64_t scramble(uint64_t bits) {
    bits *= 0x9e3779b97f4a7c15; /* 2^64 over the golden ratio */
    return bits ^ bits >> 29;
}

MC_INLINE uint64_t identity_of(const mc_host_mesh *mesh, int64_t face, int corner, bool by_position) {
    int64_t vertex = mc_corner(mesh, face, corner);
    if (!by_position) return (uint64_t)vertex;
    const float *at = mesh->vertices + 3 * vertex;
    /* Adding zero makes -0 the same as 0. */
    uint64_t x = mc_float_bits(at[0] + 0), y = mc_float_bits(at[1] + 0), z = mc_float_bits(at[2] + 0);
    return scramble(scramble(scramble(x) + y) + z);
}

MC_INLINE uint64_t area_of(mc_host_mesh mesh, int64_t first, int64_t end, bool by_position) {
    uint64_t area = 0;
    for (int64_t face = first; face < end; face++) {
        uint64_t a = identity_of(&mesh, face, 0, by_position), b = identity_of(&mesh, face, 1, by_position),
                 c = identity_of(&mesh, face, 2, by_position);
        area += (b - a) * (scramble(c) - scramble(a)) - (c - a) * (scramble(b) - scramble(a));
    }
    return area;
}

static void add_faces(void *context, int64_t first, int64_t end) {
    rim_sum *sum = context;
    first += sum->first;
    end += sum->first;
    sum->area +=
        sum->by_position ? area_of(*sum->mesh, first, end, true) : area_of(*sum->mesh, first, end, false);
}

mc_status mc_add_rim_area(const mc_host_mesh *mesh, int64_t first, int64_t end, bool by_position,
                          uint64_t *area) {
    rim_sum sum = {mesh, first, by_position, *area};
    MC_TRY(mc_share_rows(end - first, TASK_FACES, add_faces, &sum));
    *area = sum.area;
    return MC_OK;
}

mc_status mc_mesh_has_rim(const mc_mesh *mesh, bool *has_rim) {
    mc_host_mesh host;
    MC_TRY(mc_host_mesh_open(mesh, MC_MESH_FACES, &host));
    uint64_t area = 0;
    mc_status status = mc_add_rim_area(&host, 0, host.face_count, false, &area);
    mc_host_mesh_close(&host);
    *has_rim = area != 0;
    return status;
}
