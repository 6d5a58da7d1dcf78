/* Takes tiles of rows through all layers. If IN_SHARED, a tile is in shared memory and each layer overwrites
 * it; else a block has two in global memory. */
#include "kernels/cuda/network/network_tile.cuh"

/* A long activation reads the sums back, so that its code need not be repeated for every register. */
template <typename Kind>
MC_INLINE void finish(const share<Kind> &part, const mc_network_launch &net, const mc_layer_entry &layer,
                      count_t first, real_t *tile) {
    typedef share<Kind> own;
    MC_UNROLL
    for (int o = 0; o < own::OUTPUTS; o++) {
        if (!own::has_output(first, o)) break;
        MC_UNROLL
        for (int r = 0; r < own::RUNS; r++)
            part.run_at(tile, first + o, r) =
                Kind::IS_SHORT ? apply<Kind>(net, layer.arguments, first + o, part.sums[o][r])
                               : part.sums[o][r];
    }
    if (Kind::IS_SHORT) return;
#pragma unroll 1
    for (count_t output = first; output < MC_MIN(first + own::OUTPUTS, Kind::OUTPUTS); output++) {
        MC_UNROLL
        for (int r = 0; r < own::RUNS; r++)
            part.run_at(tile, output, r) =
                apply<Kind>(net, layer.arguments, output, part.run_at(tile, output, r));
    }
}

template <typename Kind>
MC_INLINE void run_layer(const mc_network_launch &net, const mc_layer_entry &layer, real_t *from,
                         real_t *to) {
    typedef share<Kind> own;
    constexpr int PASS = MC_NETWORK_THREADS / own::ROW_THREADS * own::OUTPUTS;
    static_assert(!IN_SHARED || Kind::OUTPUTS <= PASS, "a second pass would read what the first overwrote");
#pragma unroll 1
    for (count_t start = 0; start < Kind::OUTPUTS; start += PASS) {
        count_t first = start + threadIdx.x / own::ROW_THREADS * own::OUTPUTS;
        own part;
        part.row_thread = threadIdx.x % own::ROW_THREADS;
        if (first < Kind::OUTPUTS)
            part.multiply((const real_t *)net.parameters + layer.parameters + first, from, Kind::INPUTS);
        if (IN_SHARED) __syncthreads();
        if (first < Kind::OUTPUTS) finish(part, net, layer, first, to);
    }
}

MC_KERNEL(MC_NETWORK_THREADS, 3)
(MC_PARAMETER arguments a, MC_PARAMETER mc_element_grid grid, MC_PARAMETER mc_network_launch net) {
    constexpr count_t SIZE = WIDEST * PITCH;
    __shared__ pack<real_t, VECTOR> shared[IN_SHARED ? SIZE / VECTOR : 1];
    real_t *tiles = IN_SHARED ? (real_t *)shared : (real_t *)net.scratch + 2 * SIZE * blockIdx.x;
    constexpr count_t SECOND = IN_SHARED ? 0 : SIZE;

    for (int64_t first = (int64_t)blockIdx.x * ROWS; first < net.rows; first += (int64_t)gridDim.x * ROWS) {
        load_tile(a, grid, first, net.rows, tiles);
        __syncthreads();
#pragma unroll 1
        for (int n = 0; n < net.count; n++) {
            const mc_layer_entry layer = net.layers[n];
            real_t *from = tiles + n % 2 * SECOND, *to = tiles + (n + 1) % 2 * SECOND;
#define RUN_IF_KIND(number) \
    if (layer.kind == number) run_layer<kind##number>(net, layer, from, to);
            KINDS(RUN_IF_KIND)
            __syncthreads();
        }
        store_tile<OUTPUTS>(net, first, tiles + net.count % 2 * SECOND);
        __syncthreads();
    }
}
