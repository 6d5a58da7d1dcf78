/* Counts or lists the bytes that are not zero; a warp takes a chunk. */
#include "kernels/common/indexing/indexing.h"
#include "kernels/cuda/core/warp.cuh"

MC_KERNEL(MC_THREADS)(MC_PARAMETER mc_find_request request) {
    constexpr int IN_FLIGHT = 16;
    int64_t chunk = ((int64_t)blockIdx.x * MC_THREADS + threadIdx.x) / MC_WARP;
    int64_t start = chunk * MC_FIND_CHUNK, end = MC_MIN(request.size, start + MC_FIND_CHUNK);
    if (start >= end || (request.positions && request.counts[chunk] == 0)) return;
    void *positions = request.positions;
    int64_t first = positions ? request.starts[chunk] : 0;
    int count = 0;
    for (; start < end; start += IN_FLIGHT * MC_WARP) {
        uint8_t bytes[IN_FLIGHT];
        int64_t own = start + lane_id();
        MC_UNROLL
        for (int n = 0; n < IN_FLIGHT; n++)
            bytes[n] = own + n * MC_WARP < end ? __ldg(request.mask + own + n * MC_WARP) : 0;
        MC_UNROLL
        for (int n = 0; n < IN_FLIGHT; n++) {
            unsigned marks = __ballot_sync(ALL_LANES, bytes[n]);
            if (positions && bytes[n])
                mc_store_index(positions, request.narrow,
                               first + count + __popc(marks & ((1U << lane_id()) - 1)),
                               request.base + own + n * MC_WARP);
            count += __popc(marks);
        }
    }
    if (!positions && lane_id() == 0) request.counts[chunk] = count;
}
