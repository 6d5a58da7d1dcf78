"""The peers of workloads/array.lua."""

import numpy as np

from peers.common import MODULUS, use_jax

SIDES, SMALL_CALLS = {"cpu": 8192, "cuda": 16384}, 200000

EXPRESSIONS = {
    "axpy": lambda xp, x, y: 2.5 * x + y,
    "chain": lambda xp, x, y: xp.tanh(x * y + 0.5) * xp.exp(-x * x) + xp.sqrt(xp.abs(y)),
    "distance": lambda xp, x, y: ((x - y) * (x - y)).sum(),
    "transposed": lambda xp, x, y: x + y.T,
}


def array_inputs(line, to_float32):
    """The two squares of expressions.lua, from the integers that count along a side."""
    steps = (389, 613), (127, 881)
    return [to_float32((line[:, None] * down + line * across) % MODULUS) / 1024 for down, across in steps]


def host_inputs():
    return array_inputs(np.arange(SIDES["cpu"], dtype=np.int32), np.float32)


def summarize_array(result):
    if result.ndim == 0:
        return f"{float(result):.3e}"
    return f"mean {float(result.mean()):.3e}, probe {float(result[2, 7]):.3e}"


def with_numpy(case):
    x, y = host_inputs()
    return lambda: EXPRESSIONS[case.name](np, x, y), summarize_array


def small_with_numpy(case):
    x = np.arange(1, 17, dtype=np.float32)
    y = x * x

    def repeat():
        for _ in range(SMALL_CALLS):
            result = x + y
        return result

    case.calls = SMALL_CALLS
    return repeat, lambda result: summarize_array(result.sum())


def loop_with_numpy(_):
    def run():
        p, v = np.ones(30), np.ones(30)
        for _ in range(10000):
            v = v - 0.01 * p
            p = p + 0.01 * v
            energy = float(p @ p)
        return energy

    return run, lambda energy: f"{energy:.6f}"


def with_numexpr(case):
    import numexpr

    numexpr.set_num_threads(min(case.threads, numexpr.MAX_THREADS))
    x, y = host_inputs()
    text = {
        "axpy": "scale * x + y",
        "chain": "tanh(x * y + half) * exp(-x * x) + sqrt(abs(y))",
        "distance": "sum((x - y) * (x - y) * wide)",  # its float32 sum is several percent off
        "transposed": "x + turned",
    }[case.name]
    values = {"x": x, "y": y, "turned": y.T, "scale": np.float32(2.5), "half": np.float32(0.5), "wide": np.float64(1)}
    return lambda: numexpr.evaluate(text, values), summarize_array


def with_jax(case):
    jax = use_jax(case.device)
    x, y = map(jax.numpy.asarray, host_inputs())
    compiled = jax.jit(lambda a, b: EXPRESSIONS[case.name](jax.numpy, a, b))
    return lambda: compiled(x, y).block_until_ready(), summarize_array


def with_torch_compile(case):
    import torch

    x, y = array_inputs(torch.arange(SIDES["cuda"], dtype=torch.int32, device="cuda"), torch.Tensor.float)
    expression = EXPRESSIONS[case.name]
    torch.compiler.reset()
    compiled = torch.compile(lambda a, b: expression(torch, a, b), dynamic=False)

    def finished():
        result = compiled(x, y)
        torch.cuda.synchronize()
        return result

    return finished, summarize_array


def summarize_terms(terms):
    return f"probe {float(abs(terms[2, 7, 1])):.3e}"


def fft_with_scipy(case):
    from scipy.fft import rfftn

    field = case.load("field")
    return lambda: rfftn(field, workers=case.threads), summarize_terms


def fft_with_cupy(case):
    import cupy

    field = cupy.asarray(case.load("field"))

    def finished():
        terms = cupy.fft.rfftn(field)
        cupy.cuda.Device().synchronize()
        return terms

    return finished, summarize_terms


PEERS = {
    ("cpu", "*"): {"numpy": with_numpy, "numexpr": with_numexpr, "jax": with_jax},
    ("cpu", "small"): {"numpy": small_with_numpy},
    ("cpu", "fft"): {"scipy": fft_with_scipy},
    ("cuda", "fft"): {"cupy": fft_with_cupy},
    ("cpu", "loop"): {"numpy": loop_with_numpy},
    ("cuda", "*"): {"torch.compile": with_torch_compile},
}
