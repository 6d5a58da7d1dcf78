/* Writes the triangles of the cells that a batch lists. Needs face_t. */
#pragma once
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/surface/word_batch.cuh"

/* A staged triangle is its cell's place, above its three edges. */
enum { PLACE_SHIFT = 21 };

/* A cell's first corner, and which edges of a tree through its corners are crossed. */
MC_INLINE uint32_t crossings_at(const word_batch &batch, uint32_t place) {
    constexpr int TREE[] = {LINE_ALONG_I,     LINE_ALONG_I + 1, LINE_ALONG_J,    LINE_ALONG_K,
                            LINE_ALONG_K + 1, LINE_ALONG_K + 2, LINE_ALONG_K + 3};
    uint32_t from_top = batch.inside[place / 32] >> place % 32 << 31;
    MC_UNROLL
    for (int n = 0; n < 7; n++)
        from_top = __funnelshift_r(from_top, batch.lines[TREE[n]][place / 32].edges >> place % 32, 1);
    return from_top >> 24;
}

MC_INLINE uint32_t case_of(uint32_t crossings) {
    uint32_t near = 15 * (crossings & 1) ^ 2 * (crossings & 6) ^ 10 * (crossings >> 3 & 1);
    return near | (near << 4 ^ (crossings & 0xf0));
}

/* A lane for each corner, so that stores are contiguous. */
MC_INLINE void write_triangles(const word_batch &batch, int first, int count, int64_t least, face_t *out) {
    constexpr uint32_t LAST_STAGED = MC_MOST_CELL_TRIANGLES * MC_WARP - 1;
#pragma unroll 1
    for (int done = 0; done < count; done += MC_WARP, out += 3 * MC_WARP) {
        uint32_t numbers[3];
        MC_UNROLL
        for (int n = 0; n < 3; n++) {
            uint32_t corner = n * MC_WARP + lane_id(), staged = first + done + corner / 3;
            uint32_t triangle = batch.stage[PATCHED ? MC_MIN(staged, LAST_STAGED) : staged];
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

/* The classic triangle that a warp has come to, the ambiguous cells before it, and the next one's first
 * triangle. */
struct patch_cursor {
    uint32_t triangle, cells, next_patch;
};

MC_INLINE patch_cursor cursor_at(const mc_patching &patching, uint32_t triangle, uint32_t cells) {
    return {triangle, cells, cells < patching.cell_count ? patching.cells[cells].first : ~0U};
}

MC_INLINE void write_around_patches(const word_batch &batch, int count, int64_t least,
                                    const mc_patching &patching, patch_cursor &cursor, face_t *&out) {
    for (uint32_t start = cursor.triangle, end = start + count;;) {
        uint32_t stop = MC_MIN(end, cursor.next_patch);
        write_triangles(batch, cursor.triangle - start, stop - cursor.triangle, least, out);
        out += 3 * (stop - cursor.triangle);
        cursor.triangle = stop;
        if (stop == end) return;
        uint32_t gap = mc_moved_triangle(&patching, stop, cursor.cells);
        cursor = cursor_at(patching, patching.cells[cursor.cells].end, cursor.cells + 1);
        out += 3 * (mc_moved_triangle(&patching, cursor.triangle, cursor.cells) - gap);
    }
}

/* Takes a cell for each lane, from `first` to at most `end`. `least` is no more than any vertex number. `out`
 * is this lane's first index, and moves on. */
MC_INLINE void emit_faces(word_batch &batch, int first, int end, const uint64_t *cases, int64_t least,
                          const mc_patching &patching, patch_cursor &cursor, face_t *&out) {
    uint32_t place = batch.cells[MC_MIN(first + lane_id(), end - 1)];
    uint64_t entry = cases[crossings_at(batch, place)];
    int own = first + lane_id() < end ? mc_case_triangles(entry) : 0, through = warp_running_sum(own);
    uint32_t *triangles = batch.stage + (through - own);
    MC_UNROLL
    for (int n = 0; n < MC_MOST_CELL_TRIANGLES; n++)
        if (n < own) triangles[n] = place << PLACE_SHIFT | (uint32_t)(entry >> 12 * n) & 0xfff;
    __syncwarp();
    int total = from_lane(through, MC_WARP - 1);
    if (PATCHED) {
        write_around_patches(batch, total, least, patching, cursor, out);
    } else {
        write_triangles(batch, 0, total, least, out);
        out += 3 * total;
    }
    __syncwarp();
}
