/* A warp writes the vertices and triangles of one bundle. Each lane first looks at one word; then the lanes
 * share out the bundle's vertices, and its cells, evenly. Output passes through shared memory so that stores
 * are contiguous. Needs a generated program, NORMALS, FACES, face_t, HEIGHT and SAMPLER. */
#include "cuda/holes.cuh"

enum {
    MOST_CELL_INDICES = 15,
    RESIDENT_BLOCKS = 16 /* caps the registers, so that enough warps are there to hide the field's latency */
};

/* The lane whose run of items, from its `first`, holds `item`. Gives the item's place in the run. */
MC_INLINE int find_owner(int first, int item, int &owner) {
    int start = 0;
    owner = 0;
    MC_UNROLL
    for (int step = MC_WARP / 2; step > 0; step /= 2) {
        int candidate = from_lane(first, owner + step);
        if (candidate <= item) {
            owner += step;
            start = candidate;
        }
    }
    return item - start;
}

MC_INLINE int nth_set_bit(uint64_t bits, int n) {
    int below = __popc((uint32_t)bits), bit = n >= below ? 32 : 0;
    uint32_t part = (uint32_t)(bits >> bit);
    n -= n >= below ? below : 0;
    MC_UNROLL
    for (int width = 16; width > 0; width /= 2) {
        below = __popc(part & ((1U << width) - 1));
        if (n >= below) {
            n -= below;
            part >>= width;
            bit += width;
        }
    }
    return bit;
}

MC_INLINE int32_t pick(int32_t i, int32_t j, int32_t k, int place) {
    return place == 0 ? i : place == 1 ? j : k;
}

static __device__ SAMPLER result_t sample_at(const arguments &a, int32_t i, int32_t j, int32_t k) {
    index_t at[3] = {i, j, k};
    return evaluate(a, at, 1).at[0];
}

struct point {
    int32_t i, j, k;
    __device__ point moved(int place, int step) const {
        return {i + (place == 0 ? step : 0), j + (place == 1 ? step : 0), k + (place == 2 ? step : 0)};
    }
};

MC_INLINE double height_at(const arguments &a, const mc_lattice &lattice, const mc_geometry &geometry,
                           point p) {
    bool usable = mc_point_is_usable(&lattice, p.i, p.j, p.k);
    int32_t border = lattice.border;
    result_t sample =
        sample_at(a, usable ? p.i - border : 0, usable ? p.j - border : 0, usable ? p.k - border : 0);
    return usable ? HEIGHT(result_t, sample, geometry.level) : (double)NAN;
}

MC_INLINE void store_triples(float *out, int count, const float (&triple)[3], uint32_t *stage) {
    MC_UNROLL
    for (int n = 0; n < 3; n++)
        stage[3 * lane_id() + n] = __float_as_uint(triple[n]);
    __syncwarp();
    MC_UNROLL
    for (int n = lane_id(); n < 3 * MC_WARP; n += MC_WARP)
        if (n < 3 * count) __stcs(out + n, __uint_as_float(stage[n]));
    __syncwarp();
}

MC_INLINE void emit_vertices(const arguments &a, const mc_lattice &lattice, const mc_emit_job &job,
                             int32_t first_word, const uint64_t (&edges)[3], int first, int total,
                             int64_t before, uint32_t *stage) {
    const mc_geometry &geometry = job.geometry;
    for (int done = 0; done < total; done += MC_WARP) {
        int owner, n = find_owner(first, MC_MIN(done + lane_id(), total - 1), owner), axis = 2;
        uint64_t crossed = from_lane(edges[2], owner);
        MC_UNROLL
        for (int next = 1; next >= 0; next--) {
            uint64_t others = from_lane(edges[next], owner);
            int count = __popcll(crossed);
            if (n >= count) {
                n -= count;
                crossed = others;
                axis = next;
            }
        }
        mc_word word = mc_word_at(&lattice, first_word + owner);
        point from = {word.i, word.j, 64 * word.column + nth_set_bit(crossed, n)}, to = from.moved(axis, 1);
        double start = height_at(a, lattice, geometry, from), end = height_at(a, lattice, geometry, to);
        double fraction = mc_edge_fraction(start, end, geometry.margin), at[3];
        MC_UNROLL
        for (int c = 0; c < 3; c++)
            at[c] = (pick(from.i, from.j, from.k, geometry.place[c]) + geometry.start[c]) +
                    (axis == geometry.place[c] ? fraction : 0);
        float triple[3];
        MC_UNROLL
        for (int c = 0; c < 3; c++)
            triple[c] = mc_to_world(geometry.affine[c], at[0], at[1], at[2]);
        store_triples(job.vertices + 3 * (before + done), total - done, triple, stage);
        if (!NORMALS) continue;

        bool starts_inside = mc_point_is_inside(&lattice, from.i, from.j, from.k);
        MC_UNROLL
        for (int c = 0; c < 3; c++) {
            int place = geometry.place[c];
            mc_profile around_start = {height_at(a, lattice, geometry, from.moved(place, -1)), start,
                                       height_at(a, lattice, geometry, from.moved(place, 1))};
            mc_profile around_end = {height_at(a, lattice, geometry, to.moved(place, -1)), end,
                                     height_at(a, lattice, geometry, to.moved(place, 1))};
            at[c] = mc_outward(&geometry, axis == place, starts_inside, fraction, around_start, around_end);
        }
        mc_world_normal(&geometry, at[0], at[1], at[2], triple);
        store_triples(job.normals + 3 * (before + done), total - done, triple, stage);
    }
}

/* What a lane knows of its word. */
struct word_cells {
    uint64_t active, rows[4];
    uint32_t beyond; /* the first bit of each row's next word */
    uint32_t first[MC_LINES];
};

/* Puts the vertex numbers of a cell's edges in this lane's column of `numbers`, and gives its case. */
MC_INLINE int number_edges(const mc_lattice &lattice, int32_t first_word, const word_cells &own, int owner,
                           int bit, uint32_t base, uint32_t *numbers) {
    mc_corners corners;
    uint32_t beyond = from_lane(own.beyond, owner);
    MC_UNROLL
    for (int row = 0; row < 4; row++) {
        corners.at[row] = from_lane(own.rows[row], owner);
        corners.at[row + 4] = corners.at[row] >> 1 | (uint64_t)(beyond >> row) << 63;
    }
    const uint64_t *c = corners.at;
    mc_lines lines = {{c[0] ^ c[2], c[1] ^ c[3], c[0] ^ c[1], c[2] ^ c[3], c[0] ^ c[4], c[1] ^ c[5],
                       c[2] ^ c[6], c[3] ^ c[7]}};
    if (HAS_CELLS) lines = mc_word_lines(&lattice, mc_word_at(&lattice, first_word + owner), &corners, base);

    uint32_t far[4];
    MC_UNROLL
    for (int line = 0; line < MC_LINES; line++) {
        uint32_t number =
            from_lane(own.first[line], owner) + __popcll(lines.edges[line] & ((1ULL << bit) - 1));
        numbers[line * MC_WARP] = number;
        if (line < 4) far[line] = number + (uint32_t)(lines.edges[line] >> bit & 1);
    }
    if (__any_sync(ALL_LANES, bit == 63)) {
        MC_UNROLL
        for (int line = 0; line < 4; line++) {
            uint32_t next = from_lane(own.first[line], owner + 1);
            if (bit == 63) far[line] = next;
        }
        if (bit == 63 && owner == MC_WARP - 1) {
            mc_lines next = mc_next_word_lines(&lattice, mc_word_at(&lattice, first_word + owner), base);
            memcpy(far, next.first, sizeof far);
        }
    }
    MC_UNROLL
    for (int line = 0; line < 4; line++)
        numbers[(MC_LINES + line) * MC_WARP] = far[line];
    return mc_cell_case(&corners, bit);
}

MC_INLINE void emit_triangles(const mc_lattice &lattice, const mc_emit_job &job, int32_t first_word,
                              const word_cells &own, int first, int total, mc_counts before,
                              uint32_t *stage) {
    face_t *out = (face_t *)job.faces + 3 * before.triangles;
    for (int done = 0; done < total; done += MC_WARP) {
        int owner, n = find_owner(first, MC_MIN(done + lane_id(), total - 1), owner);
        int bit = nth_set_bit(from_lane(own.active, owner), n);
        uint32_t *numbers = stage + lane_id(), indices[MOST_CELL_INDICES];
        uint64_t entry = __ldg(job.cases + number_edges(lattice, first_word, own, owner, bit,
                                                        (uint32_t)job.index_base, numbers));
        int count = done + lane_id() < total ? 3 * mc_case_triangles(entry) : 0,
            end = warp_running_sum(count);

        MC_UNROLL
        for (int corner = 0; corner < MOST_CELL_INDICES; corner++) {
            if (corner % 3 == 0 && corner >= count) break;
            indices[corner] = numbers[mc_case_edge(entry, corner) * MC_WARP];
        }
        __syncwarp();
        MC_UNROLL
        for (int corner = 0; corner < MOST_CELL_INDICES; corner++) {
            if (corner % 3 == 0 && corner >= count) break;
            stage[end - count + corner] = indices[corner];
        }
        __syncwarp();
        int written = from_lane(end, MC_WARP - 1);
        for (int at = lane_id(); at < written; at += MC_WARP)
            __stcs(out + at, sizeof(face_t) == 4
                                 ? (face_t)stage[at]
                                 : (face_t)mc_widen_number(stage[at], job.index_base + before.vertices));
        __syncwarp();
        out += written;
    }
}

MC_KERNEL(MC_EMIT_THREADS, NORMALS ? 1 : RESIDENT_BLOCKS)
(MC_PARAMETER arguments a, MC_PARAMETER mc_lattice given, MC_PARAMETER mc_emit_job job) {
    __shared__ uint32_t stages[MC_EMIT_THREADS / MC_WARP][MOST_CELL_INDICES * MC_WARP];
    const mc_lattice lattice = specialised(given);
    int32_t index = job.first_word + blockIdx.x * MC_EMIT_THREADS + threadIdx.x,
            first_word = index - lane_id();
    mc_bundle bundle = lattice.bundles[(uint32_t)index / MC_BUNDLE_WORDS];
    if (!bundle.busy) return;
    mc_counts before = lattice.before[(uint32_t)index / MC_GROUP_WORDS];
    before.vertices += lattice.rank[first_word];
    before.triangles += bundle.triangles;

    mc_word word = mc_word_at(&lattice, MC_MIN(index, lattice.words - 1));
    mc_corners corners = mc_word_corners(&lattice, lattice.inside, word);
    word_cells own = {mc_word_active_cells(&lattice, word, &corners)};
    if (word.i + 1 < lattice.extent[0] && word.j + 1 < lattice.extent[1]) {
        mc_lines lines = mc_word_lines(&lattice, word, &corners, (uint32_t)job.index_base);
        memcpy(own.first, lines.first, sizeof own.first);
    }
    uint64_t edges[3];
    MC_UNROLL
    for (int n = 0; n < 4; n++) {
        if (n < 3) edges[n] = index < lattice.words ? mc_word_edges(&lattice, word, &corners, 0, n) : 0;
        own.rows[n] = corners.at[n];
        own.beyond |= (uint32_t)(corners.at[n + 4] >> 63) << n;
    }

    int counts = __popcll(own.active) << 16 | (__popcll(edges[0]) + __popcll(edges[1]) + __popcll(edges[2]));
    int through = warp_running_sum(counts), first = through - counts, total = from_lane(through, MC_WARP - 1);
    uint32_t *stage = stages[threadIdx.x / MC_WARP];
    if (FACES) emit_triangles(lattice, job, first_word, own, first >> 16, total >> 16, before, stage);
    emit_vertices(a, lattice, job, first_word, edges, first & 0xffff, total & 0xffff, before.vertices, stage);
}
