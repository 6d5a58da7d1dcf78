/* A warp finds the bundles in its share of the work, and takes their busy words in batches. Needs FACES
 * and EDGES_AHEAD. */
#include "kernels/common/surface/launch.h"
#include "kernels/cuda/surface/emit_faces.cuh"
#include "kernels/cuda/surface/emit_vertices.cuh"

/* With more, shared memory would leave too little cache for the samples that are on their way. */
enum { RESIDENT_BLOCKS = 6 };

MC_INLINE int64_t work_before(const mc_lattice &lattice, const mc_emit_request &request, int32_t bundle) {
    return mc_vertices_before(&lattice, bundle * MC_BUNDLE_WORDS) - request.skipped_vertices +
           (bundle - request.first_bundle) * request.bundle_work;
}

/* The first bundle with at least that much work before it, or the end. Each lane probes one place. */
MC_INLINE int32_t find_bundle(const mc_lattice &lattice, const mc_emit_request &request, int64_t work) {
    int32_t first = request.first_bundle;
    for (int32_t left = request.end_bundle - first; left > 0;) {
        int32_t step = left / MC_WARP + 1, probe = first + (lane_id() + 1) * step - 1;
        bool is_short = probe < request.end_bundle && work_before(lattice, request, probe) < work;
        first += __popc(__ballot_sync(ALL_LANES, is_short)) * step;
        left = step - 1;
    }
    return first;
}

/* Counts through the set bits of all lanes' `bits`, of which `before` are in the lanes below. Gives 32 times
 * the lane of the `n`th, plus its bit. */
MC_INLINE int nth_set_bit(uint32_t bits, int before, int n) {
    int lane = 0, bit = 0;
    MC_UNROLL
    for (int step = MC_WARP / 2; step > 0; step /= 2)
        if (from_lane(before, lane + step) <= n) lane += step;
    n -= from_lane(before, lane);
    bits = from_lane(bits, lane);
    MC_UNROLL
    for (int step = 16; step > 0; step /= 2)
        if (bits_below(bits, bit + step) <= n) bit += step;
    return 32 * lane + bit;
}

struct output {
    int64_t least;  /* no more than any vertex number that the warp writes */
    int64_t floats; /* this lane's next in the vertices and normals */
    face_t *faces;  /* and its next index */
    patch_cursor cursor;
};

/* Takes EDGES_AHEAD cells and vertices for each lane, from `first`. The faces are written while the samples
 * are on their way. */
MC_INLINE void emit_listed(word_batch &batch, listing listed, int first, mc_word word, const field &f,
                           const mc_emit_request &request, const uint64_t *cases, output &out,
                           int64_t floats) {
    int end = first + EDGES_AHEAD * MC_WARP;
    edge_samples samples[EDGES_AHEAD] = {};
    MC_UNROLL
    for (int n = 0; n < EDGES_AHEAD; n++) {
        if (first + n * MC_WARP >= listed.vertices) break;
        crossed_edge edge = listed_edge(batch, first + n * MC_WARP, listed.vertices, word, f);
        samples[n] = {edge.from.read(f), edge.to.read(f)};
    }
#pragma unroll 1
    for (int done = first; FACES && done < MC_MIN(listed.cells, end); done += MC_WARP)
        emit_faces(batch, done, listed.cells, cases, out.least, request.patching, out.cursor, out.faces);
#pragma unroll 1
    for (int done = first; done < MC_MIN(listed.vertices, end); done += MC_WARP) {
        emit_vertices(batch, listed_edge(batch, done, listed.vertices, word, f), samples[0],
                      listed.vertices - done, f, request, floats + 3 * done);
        MC_UNROLL
        for (int n = 1; n < EDGES_AHEAD; n++)
            samples[n - 1] = samples[n];
    }
}

/* Takes the `word`s of the first `words` lanes. */
MC_INLINE void emit_batch(word_batch &batch, mc_word word, int words, const field &f,
                          const mc_emit_request &request, const uint64_t *cases, output &out) {
    own_word own = fill_batch(batch, f.lattice, word, request);
    for (listing listed = {0}; listed.end_word < words;) {
        /* Inner vertices come between the planes, so a listing keeps to one. */
        int32_t plane = PATCHED ? from_lane(word.i, listed.end_word) : 0;
        int end = PATCHED ? __popc(__ballot_sync(ALL_LANES, lane_id() < words && word.i <= plane)) : words;
        int64_t floats = out.floats + (PATCHED ? 3LL * request.patching.planes[plane].inner : 0);
        listed = list_words(batch, own, listed.end_word, end);
        for (int first = 0; first < MC_MAX(listed.cells, listed.vertices); first += EDGES_AHEAD * MC_WARP)
            emit_listed(batch, listed, first, word, f, request, cases, out, floats);
        out.floats += 3 * listed.vertices;
    }
}

MC_KERNEL(MC_EMIT_THREADS, RESIDENT_BLOCKS)
(MC_PARAMETER arguments a, MC_PARAMETER mc_lattice given, MC_PARAMETER mc_emit_request request) {
    __shared__ word_batch batches[MC_EMIT_THREADS / MC_WARP];
    __shared__ uint64_t cases[256]; /* by crossings */
    MC_UNROLL
    for (int n = 0; FACES && n < 256; n += MC_EMIT_THREADS)
        cases[n + threadIdx.x] = request.cases[case_of(n + threadIdx.x)];
    word_batch &batch = batches[threadIdx.x / MC_WARP];
    mc_lattice lattice = specialised(given);
    lattice.border = CLOSED;

    int64_t share = MC_WARP * request.bundle_work, start = warp_number(MC_EMIT_THREADS) * share;
    int32_t first = find_bundle(lattice, request, start),
            own = MC_MIN(first + lane_id(), request.end_bundle - 1);
    mc_bundle bundle = lattice.bundles[own];
    if (work_before(lattice, request, own) >= start + share || own != first + lane_id()) bundle.busy = 0;
    mc_counts before = {mc_vertices_before(&lattice, own * MC_BUNDLE_WORDS),
                        lattice.before[(uint32_t)own / MC_GROUP_BUNDLES].triangles + bundle.triangles};
    before = {from_lane(before.vertices, 0), from_lane(before.triangles, 0)};
    patch_cursor cursor = {};
    if (PATCHED) {
        const mc_patching &patching = request.patching;
        cursor = cursor_at(patching, (uint32_t)before.triangles,
                           patching.cells_before[patching.busy.before[from_lane(own, 0)]]);
        before.triangles = mc_moved_triangle(&patching, cursor.triangle, cursor.cells);
    }
    int through = warp_running_sum(__popc(bundle.busy)), words = from_lane(through, MC_WARP - 1);

    output out = {request.index_base + before.vertices, 3 * before.vertices + lane_id(),
                  (face_t *)request.faces + 3 * before.triangles + lane_id(), cursor};
    __syncthreads();

    /* A word that holds the far edges of a cell is busy, so it follows that cell's word in a batch. */
    for (int done = 0; done < words; done += BATCH_WORDS) {
        int n = done + lane_id();
        int32_t index = first * MC_BUNDLE_WORDS + (n >= words) +
                        nth_set_bit(bundle.busy, through - __popc(bundle.busy), MC_MIN(n, words - 1));
        mc_word word = mc_word_at(&lattice, MC_MIN(index, lattice.words - 1));
        emit_batch(batch, word, MC_MIN(words - done, BATCH_WORDS), {a, lattice, request.geometry}, request,
                   cases, out);
    }
}
