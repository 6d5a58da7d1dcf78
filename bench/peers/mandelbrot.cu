// The peer of kernel/mandelbrot on a GPU. kernel.py compiles it with nvcc.
static __global__ void mandelbrot(int *out, int side, float step) {
    int i = blockIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x, n = 0;
    float cx = j * step - 2, cy = i * step - 1.5F, x = 0, y = 0;
    for (; n < 256 && x * x + y * y <= 4; n++) {
        float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
    }
    out[i * side + j] = n;
}

// Copies the image to `host` unless that is null.
extern "C" int draw(int side, int *host) {
    static int *image;
    size_t bytes = sizeof(int) * side * side;
    if (!image) cudaMalloc(&image, bytes);
    mandelbrot<<<dim3(side / 256, side), 256>>>(image, side, 3.0F / side);
    return host ? cudaMemcpy(host, image, bytes, cudaMemcpyDeviceToHost) : cudaDeviceSynchronize();
}
