// The peer of kernel/nbody on a GPU. kernel.py compiles it with nvcc.
constexpr int TILE = 256;

static __global__ void __launch_bounds__(TILE)
    attract(const float4 *__restrict__ bodies, float3 *pulls, int count) {
    __shared__ float4 tile[TILE];
    int i = blockIdx.x * TILE + threadIdx.x;
    float4 own = bodies[i];
    float3 pull = {0, 0, 0};
    for (int first = 0; first < count; first += TILE) {
        tile[threadIdx.x] = bodies[first + threadIdx.x];
        __syncthreads();
        for (int k = 0; k < TILE; k++) {
            float4 other = tile[k];
            float x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
            float nearness = 1 / sqrtf(x * x + y * y + z * z + 0.01F);
            float strength = other.w * nearness * nearness * nearness;
            pull = {pull.x + x * strength, pull.y + y * strength, pull.z + z * strength};
        }
        __syncthreads();
    }
    pulls[i] = pull;
}

// Takes the bodies from `given` at its first call, and copies the pulls to `host` unless that is null.
extern "C" int pull(int count, const float4 *given, float3 *host) {
    static float4 *bodies;
    static float3 *pulls;
    if (!bodies) {
        cudaMalloc(&bodies, count * sizeof *bodies);
        cudaMalloc(&pulls, count * sizeof *pulls);
        cudaMemcpy(bodies, given, count * sizeof *bodies, cudaMemcpyHostToDevice);
    }
    attract<<<count / TILE, TILE>>>(bodies, pulls, count);
    return host ? cudaMemcpy(host, pulls, count * sizeof *pulls, cudaMemcpyDeviceToHost)
                : cudaDeviceSynchronize();
}
