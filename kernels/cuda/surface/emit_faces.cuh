/* Writes the triangles of the cells that a batch lists. Needs face_t. */
#pragma once
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/surface/word_batch.cuh"

/* A staged triangle is its cell's place, above its three edges. */
enum { PLACE_SHIFT = 21 };

/* The corners follow from the first one and the crossed edges. */
MC_INLINE uint32_t case_at(const word_batch &batch, uint32_t place) {
    uint32_t near = 15 * (batch.inside[place / 32] >> place % 32 & 1) ^
                    10 * batch.has_edge(LINE_ALONG_J, place) ^ 4 * batch.has_edge(LINE_ALONG_I, place) ^
                    8 * batch.has_edge(LINE_ALONG_I + 1, place);
    uint32_t along_k = 0;
    MC_UNROLL
    for (int row = 0; row < 4; row++)
        along_k += batch.has_edge(LINE_ALONG_K + row, place) << row;
    return near | (near ^ along_k) << 4;
}

/* A lane for each corner, so that stores are contiguous. */
MC_INLINE void write_triangles(const word_batch &batch, int count, int64_t least, face_t *out) {
#pragma unroll 1
    for (int done = 0; done < count; done += MC_WARP, out += 3 * MC_WARP) {
        uint32_t numbers[3];
        MC_UNROLL
        for (int n = 0; n < 3; n++) {
            uint32_t corner = n * MC_WARP + lane_id(), triangle = batch.stage[done + corner / 3];
            uint32_t edge = triangle >> 4 * (corner % 3);
            numbers[n] = batch.number(edge % MC_LINES, (triangle >> PLACE_SHIFT) + (edge / MC_LINES & 1));
        }
        MC_UNROLL
        for (int n = 0; n < 3; n++)
            if (n * MC_WARP + lane_id() < 3 * (count - done))
                __stcs(out + n * MC_WARP,
                       sizeof(face_t) == 4 ? (face_t)numbers[n] : (face_t)mc_widen_number(numbers[n], least));
    }
}

/* Takes a cell for each lane, from `first` to at most `end`. `least` is no more than any vertex number. `out`
 * is this lane's first index, and moves on. */
MC_INLINE void emit_faces(word_batch &batch, int first, int end, const uint64_t *cases, int64_t least,
                          face_t *&out) {
    uint32_t place = batch.cells[MC_MIN(first + lane_id(), end - 1)];
    uint64_t entry = cases[case_at(batch, place)];
    int own = first + lane_id() < end ? mc_case_triangles(entry) : 0, through = warp_running_sum(own);
    uint32_t *triangles = batch.stage + (through - own);
    MC_UNROLL
    for (int n = 0; n < MC_MOST_CELL_TRIANGLES; n++)
        if (n < own) triangles[n] = place << PLACE_SHIFT | (uint32_t)(entry >> 12 * n) & 0xfff;
    __syncwarp();
    int total = from_lane(through, MC_WARP - 1);
    write_triangles(batch, total, least, out);
    out += 3 * total;
    __syncwarp();
}
