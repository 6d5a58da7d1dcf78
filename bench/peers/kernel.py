"""The peers of workloads/kernel.lua."""

import ctypes
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from peers.common import squares

IMAGE_SIDES, CUBE_SIDES = {"cpu": 1024, "cuda": 8192}, {"cpu": 256, "cuda": 512}
BODIES = 65536


def mandelbrot_with_numba(case):
    import numba

    f32 = np.float32
    numba.set_num_threads(case.threads)

    @numba.njit(parallel=True)
    def mandelbrot(out, step):
        for i in numba.prange(out.shape[0]):
            for j in range(out.shape[1]):
                cx, cy = f32(j) * step - f32(2), f32(i) * step - f32(1.5)
                x = y = f32(0)
                n = 0
                while n < 256 and x * x + y * y <= f32(4):
                    x, y = x * x - y * y + cx, f32(2) * x * y + cy
                    n += 1
                out[i, j] = n
        return out

    image = np.empty((IMAGE_SIDES["cpu"],) * 2, np.int32)
    return lambda: mandelbrot(image, f32(3 / len(image))), lambda result: f"mean {result.mean():.2e}"


def build_with_nvcc(name):
    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        source = Path(__file__).with_name(name)
        subprocess.run(["nvcc", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-o", library.name, source], check=True)
        return ctypes.CDLL(library.name)


def mandelbrot_with_cuda(case):
    draw = build_with_nvcc("mandelbrot.cu").draw
    image = np.zeros((IMAGE_SIDES["cuda"],) * 2, np.int32)

    def summarize(_status):
        draw(len(image), ctypes.c_void_p(image.ctypes.data))
        return f"mean {image.mean():.2e}"

    return lambda: draw(len(image), None), summarize


def nbody_with_cuda(case):
    pull = build_with_nvcc("nbody.cu").pull
    places = np.arange(4 * BODIES, dtype=np.int64)
    bodies = np.float32(places * places * 389 % 1000003) / 2**20
    given, pulls = ctypes.c_void_p(bodies.ctypes.data), np.zeros((BODIES, 3), np.float32)

    def summarize(_status):
        pull(len(bodies) // 4, given, ctypes.c_void_p(pulls.ctypes.data))
        return f"mean size {abs(pulls).mean(dtype=np.float64):.3e}"

    return lambda: pull(len(bodies) // 4, given, None), summarize


def stencil_input(n):
    """That of kernels.lua."""
    return squares(n + 2, n + 2, 389)


def stencil_with_numba(case):
    import numba

    numba.set_num_threads(case.threads)

    @numba.njit(parallel=True)
    def stencil(u, out):
        for i in numba.prange(out.shape[0]):
            for j in range(out.shape[1]):
                for k in range(out.shape[2]):
                    across = u[i, j + 1, k + 1] + u[i + 2, j + 1, k + 1] + u[i + 1, j, k + 1] + u[i + 1, j + 2, k + 1]
                    along = u[i + 1, j + 1, k] + u[i + 1, j + 1, k + 2]
                    out[i, j, k] = across + along - np.float32(6) * u[i + 1, j + 1, k + 1]
        return out

    def summarize(result):
        return f"mean size {abs(result).mean(dtype=np.float64):.3e}, probe {result[2, 7, 4]:.3e}"

    u, out = stencil_input(CUBE_SIDES["cpu"]), np.empty((CUBE_SIDES["cpu"],) * 3, np.float32)
    return lambda: stencil(u, out), summarize


PEERS = {
    ("cpu", "mandelbrot"): {"numba": mandelbrot_with_numba},
    ("cuda", "mandelbrot"): {"cuda-c": mandelbrot_with_cuda},
    ("cuda", "nbody"): {"cuda-c": nbody_with_cuda},
    ("cpu", "stencil"): {"numba": stencil_with_numba},
}
