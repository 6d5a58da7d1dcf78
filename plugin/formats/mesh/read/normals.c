#include "formats/mesh/read/normals.h"

#include "kernels/common/core/vector.h"

enum { UNSEEN, AGREED, MIXED };

static int64_t row_of(mc_normal_uses uses, int64_t use) { return uses.rows ? uses.rows[use] : use; }

static mc_status mix(mc_scratch *scratch, mc_normal_uses uses, int64_t vertex_count, float *mixed) {
    uint8_t *states;
    MC_TAKE_ZEROS(scratch, vertex_count, states);
    for (int64_t use = 0; use < uses.count; use++) {
        int64_t vertex = uses.vertices[use];
        const float *given = uses.normals + 3 * row_of(uses, use);
        float *kept = mixed + 3 * vertex;
        if (states[vertex] == UNSEEN) {
            memcpy(kept, given, 3 * sizeof(float));
            states[vertex] = AGREED;
        } else if (kept[0] != given[0] || kept[1] != given[1] || kept[2] != given[2]) {
            states[vertex] = MIXED;
        }
    }
    for (int64_t vertex = 0; vertex < vertex_count; vertex++)
        if (states[vertex] != AGREED) memset(mixed + 3 * vertex, 0, 3 * sizeof(float));
    for (int64_t use = 0; use < uses.count; use++) {
        int64_t vertex = uses.vertices[use];
        if (states[vertex] != MIXED) continue;
        mc_vector given = mc_vector_unit(mc_vector_at(uses.normals, row_of(uses, use)));
        mc_vector_store(mixed, vertex, mc_vector_add(mc_vector_at(mixed, vertex), 1, given));
    }
    for (int64_t vertex = 0; vertex < vertex_count; vertex++)
        if (states[vertex] == MIXED)
            mc_vector_store(mixed, vertex, mc_vector_unit(mc_vector_at(mixed, vertex)));
    return MC_OK;
}

mc_status mc_mix_normals(mc_normal_uses uses, int64_t vertex_count, mc_buffer *mixed) {
    MC_TRY(mc_buffer_allocate_items(vertex_count, 3 * sizeof(float), mixed));
    mc_scratch scratch = {MC_CPU};
    return mc_scratch_end(&scratch, mix(&scratch, uses, vertex_count, mixed->data));
}
