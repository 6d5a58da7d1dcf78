/* Takes tiles of rows forward through all layers, and their gradients back. Two tiles in shared memory take
 * turns: layer n has its inputs in tile n % 2, and in the other its results, then the gradient of its sums.
 * What a later layer overwrites waits in the block's scratch, which is small enough to stay in the cache.
 *
 * Also needs WANTS_INPUT, the share `entrance` of the input's gradient, the program `incoming`, and in each
 * kind its slope, its share of the weights, and NEXT_OUTPUTS, which is 0 for the last layer. */
#include "kernels/cuda/network/network_product.cuh"

/* What a block works on at one layer. */
struct stage {
    const mc_network_gradient_launch &request;
    int n;
    real_t *inputs, *results, *scratch;

    __device__ __forceinline__ const mc_layer_entry &layer() const { return request.net.layers[n]; }
};

template <count_t FEATURES, bool KEEPS> MC_INLINE void move_tile(real_t *tile, real_t *kept) {
    constexpr int COUNT = FEATURES * PITCH / VECTOR,
                  ROUNDS = (COUNT + MC_NETWORK_THREADS - 1) / MC_NETWORK_THREADS;
    vector *near = (vector *)tile + threadIdx.x, *far = (vector *)kept + threadIdx.x, moved[ROUNDS] = {};
    MC_UNROLL
    for (int n = 0, place = 0; n < ROUNDS; n++, place += MC_NETWORK_THREADS)
        if (n < ROUNDS - 1 || place + threadIdx.x < COUNT)
            moved[n] = KEEPS ? near[place] : load_own(far + place);
    MC_UNROLL
    for (int n = 0, place = 0; n < ROUNDS; n++, place += MC_NETWORK_THREADS) {
        if (n == ROUNDS - 1 && place + threadIdx.x >= COUNT) break;
        if (KEEPS)
            store_own(far + place, moved[n]);
        else
            near[place] = moved[n];
    }
}

template <typename Kind> MC_INLINE void go_forward(const stage &at) {
    if (!Kind::HAS_SLOPE && Kind::NEXT_OUTPUTS == 0) return;
    const mc_layer_entry layer = at.layer();
    if (layer.inputs_kept >= 0) move_tile<Kind::INPUTS, true>(at.inputs, at.scratch + layer.inputs_kept);
    product<Kind, Kind::INPUTS> part(at.request.net, layer.parameters, at.inputs);
    part.template store<false>(at.results);
#pragma unroll 1
    for (count_t output = part.first; Kind::HAS_SLOPE && output < part.end; output++) {
        MC_UNROLL
        for (int r = 0; r < part.RUNS; r++) {
            auto sums = part.run_at(at.results, output, r);
            if (Kind::SLOPE_TAKES_SUMS)
                store_own(&part.run_at(at.scratch + layer.sums_kept, output, r), sums);
            part.run_at(at.results, output, r) = apply<Kind>(at.request.net, layer.arguments, output, sums);
        }
    }
}

/* The slopes at some of the layer's results, which are in the tile. */
template <typename Kind, int N>
MC_INLINE pack<real_t, N> slopes_at(const stage &at, const mc_layer_entry &layer, count_t output,
                                    const pack<real_t, N> &results) {
    const real_t *sums = at.scratch + layer.sums_kept + (results.at - at.results);
    return apply<typename Kind::slope>(at.request.net, layer.slope_arguments, output,
                                       Kind::SLOPE_TAKES_SUMS ? load_own((const pack<real_t, N> *)sums)
                                                              : results);
}

template <typename Kind> MC_INLINE void receive_incoming(const stage &at, int64_t first) {
#pragma unroll 1
    for (count_t place = threadIdx.x; place < OUTPUTS * ROWS; place += MC_NETWORK_THREADS) {
        count_t output = place / ROWS, row = place % ROWS;
        real_t gradient = read_incoming<incoming>(at.request, first + row, output);
        real_t &own = at.results[output * PITCH + row];
        if constexpr (Kind::HAS_SLOPE)
            gradient = mul_or_zero(
                gradient, slopes_at<Kind>(at, at.layer(), output, (const pack<real_t, 1> &)own).at[0]);
        own = gradient;
    }
}

/* The next layer's gradient is where this one's inputs were. */
template <typename Kind> MC_INLINE void receive_from_next(const stage &at) {
    const mc_layer_entry layer = at.layer();
    product<Kind, Kind::NEXT_OUTPUTS> part(at.request.net, at.request.net.layers[at.n + 1].transposed,
                                           at.inputs);
    __syncthreads();
    if constexpr (Kind::HAS_SLOPE) {
#pragma unroll 1
        for (count_t output = part.first; output < part.end; output++) {
            MC_UNROLL
            for (int r = 0; r < part.RUNS; r++)
                part.run_at(at.results, output, r) =
                    slopes_at<Kind>(at, layer, output, part.run_at(at.results, output, r));
        }
    }
    part.template store<Kind::HAS_SLOPE>(at.results);
    move_tile<Kind::INPUTS, false>(at.inputs, at.scratch + layer.inputs_kept);
}

template <typename Kind> MC_INLINE void go_back(const stage &at, int64_t first, real_t *totals) {
    if constexpr (Kind::NEXT_OUTPUTS == 0)
        receive_incoming<Kind>(at, first);
    else
        receive_from_next<Kind>(at);
    __syncthreads();
    const mc_layer_entry layer = at.layer();
    if (layer.bias_totals >= 0) add_bias(totals + layer.bias_totals, at.results, Kind::OUTPUTS);
    if (layer.weight_totals >= 0) add_weights<Kind>(totals + layer.weight_totals, at.results, at.inputs);
}

MC_KERNEL(MC_NETWORK_THREADS, sizeof(real_t) == 4 && WIDEST * ROWS <= 4096 ? 4 : 2)
(MC_PARAMETER arguments a, MC_PARAMETER mc_element_grid grid,
 MC_PARAMETER mc_network_gradient_launch request) {
    constexpr count_t SIZE = WIDEST * PITCH;
    __shared__ vector shared[2 * SIZE / VECTOR];
    const mc_network_launch &net = request.net;
    real_t *tiles = (real_t *)shared, *totals = (real_t *)request.totals + request.total_count * blockIdx.x;
    real_t *scratch = (real_t *)net.scratch + request.scratch_count * blockIdx.x;

    for (int64_t first = (int64_t)blockIdx.x * ROWS; first < net.rows; first += (int64_t)gridDim.x * ROWS) {
        load_tile(a, grid, first, net.rows, tiles);
        __syncthreads();
#pragma unroll 1
        for (int n = 0; n < net.count; n++) {
            const stage at = {request, n, tiles + n % 2 * SIZE, tiles + (n + 1) % 2 * SIZE, scratch};
            const int64_t kind = at.layer().kind;
#define FORWARD_IF_KIND(number) \
    if (kind == number) go_forward<kind##number>(at);
            KINDS(FORWARD_IF_KIND)
            __syncthreads();
        }
#pragma unroll 1
        for (int n = net.count - 1; n >= request.lowest; n--) {
            const stage at = {request, n, tiles + n % 2 * SIZE, tiles + (n + 1) % 2 * SIZE, scratch};
            const int64_t kind = at.layer().kind;
#define BACK_IF_KIND(number) \
    if (kind == number) go_back<kind##number>(at, first, totals);
            KINDS(BACK_IF_KIND)
        }
        if (WANTS_INPUT) {
            product<entrance, entrance::NEXT_OUTPUTS> part(net, net.layers[0].transposed, tiles + SIZE);
            __syncthreads();
            part.store<false>(tiles);
            __syncthreads();
            store_tile<INPUTS>(net, first, tiles);
        }
        __syncthreads();
    }
}
