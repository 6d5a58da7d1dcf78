"""Times other libraries on workloads, for run.lua.

usage: peers.py cpu|cuda THREADS WORKLOAD...

Prints `workload<TAB>peer<TAB>median seconds<TAB>summary of its result` for each peer. One that is not installed is
named on standard error and left out. The method is that of measure.lua.
"""

import math
import os
import re
import statistics
import sys
import time

LEAST_RUNS, MOST_RUNS, ENOUGH_SECONDS = 3, 15, 1
GYROID_PERIODS = 8
SIDES, MODULUS, SMALL_CALLS = {"cpu": 8192, "cuda": 16384}, 1021, 200000
MATRIX_BATCH, GEMM_SIDES = 1 << 20, {"cpu": 2048, "cuda": 4096}
IMAGE_SIDES, CUBE_SIDES = {"cpu": 1024, "cuda": 8192}, {"cpu": 256, "cuda": 512}
MRI = os.environ.get("MRI", "/usr/share/mricron/templates/ch2better.nii.gz")
SEGMENTATION = os.environ.get("SEGMENTATION", "../shared/volumes/metaimage/frogtissue.mhd")
FROG_SHAPE = 136, 470, 500


def mesh_input(name):
    """The row-major samples and the level of workloads/mesh.lua."""
    import numpy as np

    if name == "mri":
        import nibabel

        return np.ascontiguousarray(np.asarray(nibabel.load(MRI).dataobj).T), 80.5

    kind, side = re.fullmatch(r"(sphere|gyroid)(\d+)", name).groups()
    n = int(side)
    samples = np.empty((n, n, n), np.float32)
    if kind == "sphere":
        squares = (np.arange(n) - (n - 1) / 2) ** 2
        for i in range(n):
            samples[i] = 0.4 * n - np.sqrt(squares[i] + squares[:, None] + squares)
    else:
        period = n // GYROID_PERIODS
        angles = [(i % period + 0.25) * (2 * math.pi / period) for i in range(n)]
        sin, cos = (np.array([f(angle) for angle in angles]) for f in (math.sin, math.cos))
        for i in range(period):
            samples[i::period] = sin[i] * cos[:, None] + sin[:, None] * cos + sin * cos[i]
    return samples, 0.0


def vtk_extraction(make_extractor, samples, levels, threads):
    """On as many threads as mooncube, making nothing but points and triangles."""
    from vtkmodules import vtkCommonCore, vtkCommonDataModel
    from vtkmodules.util import numpy_support

    if not vtkCommonCore.vtkSMPTools.SetBackend("STDThread"):
        raise ImportError("this build of VTK has no threads")
    vtkCommonCore.vtkSMPTools.Initialize(threads)

    grid = vtkCommonDataModel.vtkImageData()
    grid.SetDimensions(*reversed(samples.shape))
    grid.GetPointData().SetScalars(numpy_support.numpy_to_vtk(samples.reshape(-1)))

    def extract():
        extractor = make_extractor()
        extractor.SetComputeNormals(False)
        extractor.SetComputeGradients(False)
        extractor.SetComputeScalars(False)
        for number, level in enumerate(levels):
            extractor.SetValue(number, level)
        extractor.SetInputData(grid)
        extractor.Update()
        return extractor.GetOutput()

    return extract, lambda mesh: f"{mesh.GetNumberOfPoints()} vertices, {mesh.GetNumberOfPolys()} triangles"


def flying_edges(name, threads):
    """VTK's fastest extractor."""
    from vtkmodules import vtkFiltersCore

    samples, level = mesh_input(name)
    return vtk_extraction(vtkFiltersCore.vtkFlyingEdges3D, samples, [level], threads)


def discrete_flying_edges(_name, threads):
    """One surface for each label. VTK leaves them open at the border, so it gets a border of zeros."""
    import zlib

    import numpy as np
    from vtkmodules import vtkFiltersGeneral

    # The header understates the compressed size, which makes VTK's own reader lose the last slices.
    with open(SEGMENTATION.removesuffix(".mhd") + ".zraw", "rb") as data:
        samples = np.frombuffer(zlib.decompress(data.read()), np.uint8).reshape(FROG_SHAPE)
    labels = np.unique(samples[samples != 0])
    return vtk_extraction(vtkFiltersGeneral.vtkDiscreteFlyingEdges3D, np.pad(samples, 1), labels.tolist(), threads)


EXPRESSIONS = {
    "axpy": lambda xp, x, y: 2.5 * x + y,
    "chain": lambda xp, x, y: xp.tanh(x * y + 0.5) * xp.exp(-x * x) + xp.sqrt(xp.abs(y)),
    "distance": lambda xp, x, y: ((x - y) * (x - y)).sum(),
    "transposed": lambda xp, x, y: x + y.T,
}


def array_inputs(line, to_float32):
    """The two squares of workloads/array.lua, from the integers that count along a side."""
    steps = (389, 613), (127, 881)
    return [to_float32((line[:, None] * down + line * across) % MODULUS) / 1024 for down, across in steps]


def host_inputs():
    import numpy as np

    return array_inputs(np.arange(SIDES["cpu"], dtype=np.int32), np.float32)


def summarize_array(result):
    if result.ndim == 0:
        return f"{float(result):.3e}"
    return f"mean {float(result.mean()):.3e}, probe {float(result[2, 7]):.3e}"


def with_numpy(name, _threads):
    import numpy as np

    x, y = host_inputs()
    return lambda: EXPRESSIONS[name](np, x, y), summarize_array


def small_with_numpy(_name, _threads):
    import numpy as np

    x = np.arange(1, 17, dtype=np.float32)
    y = x * x

    def repeat():
        for _ in range(SMALL_CALLS):
            result = x + y
        return result

    return repeat, lambda result: summarize_array(result.sum())


def with_numexpr(name, threads):
    import numexpr
    import numpy as np

    numexpr.set_num_threads(min(threads, numexpr.MAX_THREADS))
    x, y = host_inputs()
    text = {
        "axpy": "scale * x + y",
        "chain": "tanh(x * y + half) * exp(-x * x) + sqrt(abs(y))",
        "distance": "sum((x - y) * (x - y) * wide)",  # its float32 sum is several percent off
        "transposed": "x + turned",
    }[name]
    values = {"x": x, "y": y, "turned": y.T, "scale": np.float32(2.5), "half": np.float32(0.5), "wide": np.float64(1)}
    return lambda: numexpr.evaluate(text, values), summarize_array


def with_jax(name, _threads):
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax

    x, y = map(jax.numpy.asarray, host_inputs())
    compiled = jax.jit(lambda a, b: EXPRESSIONS[name](jax.numpy, a, b))
    return lambda: compiled(x, y).block_until_ready(), summarize_array


def mlp_with_jax(device, rows, gradient=False):
    """The network of workloads/network.lua, without TF32."""

    def prepare(_name, _threads):
        os.environ["JAX_PLATFORMS"] = device
        import jax
        import jax.numpy as jnp

        def numbers(*shape):
            return (jnp.arange(math.prod(shape)) % MODULUS * 389 % MODULUS / 1024 - 0.5).reshape(shape)

        @jax.jit
        def network(h, weights):
            for w in weights[:-1]:
                h = jnp.tanh(jnp.matmul(h, w, precision="highest"))
            return jnp.matmul(h, weights[-1], precision="highest")

        def summarize(result):
            return f"mean size {float(abs(result).mean()):.3e}, probe {float(result[2, 0]):.3e}"

        x, layers = numbers(rows, 3), [numbers(*shape).T for shape in ((64, 3), (64, 64), (64, 64), (1, 64))]
        if not gradient:
            return lambda: network(x, layers).block_until_ready(), summarize

        def summarize_gradient(result):
            return "mean sizes " + " ".join(f"{float(abs(part).mean()):.2e}" for part in (result[0], *result[1]))

        both = jax.jit(jax.value_and_grad(lambda weights, h: (network(h, weights) ** 2).sum()))
        return lambda: jax.block_until_ready(both(layers, x)), summarize_gradient

    return prepare


def with_torch_compile(name, _threads):
    import torch

    x, y = array_inputs(torch.arange(SIDES["cuda"], dtype=torch.int32, device="cuda"), torch.Tensor.float)
    expression = EXPRESSIONS[name]
    torch.compiler.reset()
    compiled = torch.compile(lambda a, b: expression(torch, a, b), dynamic=False)

    def finished():
        result = compiled(x, y)
        torch.cuda.synchronize()
        return result

    return finished, summarize_array


def squares(count, n, step):
    """The matrices of workloads/matrix.lua."""
    import numpy as np

    places = np.arange(count * n * n, dtype=np.int32)
    return (np.float32(places % MODULUS * step % MODULUS) / 1024).reshape(count, n, n)


def factors(count, n):
    return squares(count, n, 389), squares(count, n, 613)


def summarize_matrices(result):
    import numpy as np

    result = np.asarray(result)
    return f"mean {result.mean(dtype=np.float64):.3e}, probe {result[-1, 1, 2]:.3e}"


def product3_with_jax(_name, _threads):
    os.environ["JAX_PLATFORMS"] = "cpu"
    import jax

    a, b = map(jax.numpy.asarray, factors(MATRIX_BATCH, 3))
    compiled = jax.jit(jax.numpy.matmul)
    return lambda: compiled(a, b).block_until_ready(), summarize_matrices


def inverse4_with_warp(_name, _threads):
    import numpy as np
    import warp as wp

    @wp.kernel
    def invert(matrices: wp.array(dtype=wp.mat44), results: wp.array(dtype=wp.mat44)):
        results[wp.tid()] = wp.inverse(matrices[wp.tid()])

    a = wp.array(squares(MATRIX_BATCH, 4, 389) + 4 * np.eye(4, dtype=np.float32), dtype=wp.mat44, device="cpu")
    inverses = wp.empty_like(a)

    def launch():
        wp.launch(invert, MATRIX_BATCH, [a, inverses], device="cpu")
        return inverses

    return launch, lambda result: summarize_matrices(result.numpy())


def gemm_with_numpy(_name, _threads):
    a, b = factors(1, GEMM_SIDES["cpu"])
    return lambda: a @ b, summarize_matrices


def gemm_with_torch(_name, _threads):
    import torch

    torch.set_float32_matmul_precision("highest")
    a, b = (torch.from_numpy(factor[0]).cuda() for factor in factors(1, GEMM_SIDES["cuda"]))

    def finished():
        result = a @ b
        torch.cuda.synchronize()
        return result

    return finished, lambda result: summarize_matrices(result.cpu()[None])


def mandelbrot_with_numba(_name, threads):
    import numba
    import numpy as np

    f32 = np.float32
    numba.set_num_threads(threads)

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


def mandelbrot_with_cuda(_name, _threads):
    import ctypes
    import subprocess
    import tempfile

    import numpy as np

    with tempfile.NamedTemporaryFile(suffix=".so") as library:
        source = os.path.join(os.path.dirname(__file__), "mandelbrot.cu")
        subprocess.run(["nvcc", "-arch=native", "-shared", "-Xcompiler=-fPIC", "-o", library.name, source], check=True)
        draw = ctypes.CDLL(library.name).draw
    image = np.zeros((IMAGE_SIDES["cuda"],) * 2, np.int32)

    def summarize(_status):
        draw(len(image), ctypes.c_void_p(image.ctypes.data))
        return f"mean {image.mean():.2e}"

    return lambda: draw(len(image), None), summarize


def stencil_input(n):
    """That of kernels.lua."""
    return squares(n + 2, n + 2, 389)


def stencil_with_numba(_name, threads):
    import numba
    import numpy as np

    numba.set_num_threads(threads)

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


def gradient_with_jax(device):
    """The losses of workloads/gradient.lua."""

    def prepare(name, _threads):
        os.environ["JAX_PLATFORMS"] = device
        import jax
        import jax.numpy as jnp

        def chain(x, y):
            return EXPRESSIONS["chain"](jnp, x, y).sum()

        def stencil(u):
            mid = slice(1, -1)
            across = u[:-2, mid, mid] + u[2:, mid, mid] + u[mid, :-2, mid] + u[mid, 2:, mid]
            out = across + u[mid, mid, :-2] + u[mid, mid, 2:] - 6 * u[mid, mid, mid]
            return jnp.vdot(out, out, precision="highest")

        if name == "chain":
            loss, inputs = chain, array_inputs(jnp.arange(SIDES[device], dtype=jnp.int32), jnp.float32)
        else:
            side = CUBE_SIDES[device] + 2
            places = jnp.arange(side**3, dtype=jnp.int32).reshape(side, side, side)
            loss, inputs = stencil, [jnp.float32(places % MODULUS * 389 % MODULUS) / 1024]
        both = jax.jit(jax.value_and_grad(loss, range(len(inputs))))

        def summarize(result):
            return f"value {float(result[0]):.2e}, probe {float(result[1][0].reshape(-1)[inputs[0].size // 7]):.3e}"

        return lambda: jax.block_until_ready(both(*inputs)), summarize

    return prepare


# By device, and workload or family. A peer takes the workload's name and a thread count, and gives the call to time
# and a function that sums up its result.
PEERS = {
    ("cpu", "mesh"): {"vtk-flying-edges": flying_edges},
    ("cpu", "matrix/product3"): {"jax": product3_with_jax},
    ("cpu", "matrix/inverse4"): {"warp": inverse4_with_warp},
    ("cpu", "matrix/gemm"): {"numpy": gemm_with_numpy},
    ("cuda", "matrix/gemm"): {"torch": gemm_with_torch},
    ("cpu", "matrix/mlp"): {"jax": mlp_with_jax("cpu", 1 << 18)},
    ("cuda", "matrix/mlp"): {"jax": mlp_with_jax("cuda", 1 << 22)},
    ("cpu", "gradient/mlp"): {"jax": mlp_with_jax("cpu", 1 << 18, gradient=True)},
    ("cuda", "gradient/mlp"): {"jax": mlp_with_jax("cuda", 1 << 22, gradient=True)},
    ("cpu", "kernel/mandelbrot"): {"numba": mandelbrot_with_numba},
    ("cuda", "kernel/mandelbrot"): {"cuda-c": mandelbrot_with_cuda},
    ("cpu", "kernel/stencil"): {"numba": stencil_with_numba},
    ("cpu", "gradient"): {"jax": gradient_with_jax("cpu")},
    ("cuda", "gradient"): {"jax": gradient_with_jax("cuda")},
    ("cpu", "labels"): {"vtk-discrete-flying-edges": discrete_flying_edges},
    ("cpu", "array"): {"numpy": with_numpy, "numexpr": with_numexpr, "jax": with_jax},
    ("cpu", "array/small"): {"numpy": small_with_numpy},
    ("cuda", "array"): {"torch.compile": with_torch_compile},
}


def median_time(call):
    times = []
    while len(times) < LEAST_RUNS or (len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        del result  # outside the timed part
    return statistics.median(times)


def time_peers(device, threads, workload):
    family, name = workload.split("/")
    calls = SMALL_CALLS if workload == "array/small" else 1
    for peer, prepare in PEERS.get((device, workload), PEERS.get((device, family), {})).items():
        try:
            call, summarize = prepare(name, int(threads))
        except ImportError as error:
            print(f"# {peer} is left out of {workload}: {error}", file=sys.stderr)
            continue
        summary = summarize(call())  # also the warm-up
        print(workload, peer, median_time(call) / calls, summary, sep="\t", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    for wanted in sys.argv[3:]:
        time_peers(sys.argv[1], sys.argv[2], wanted)
