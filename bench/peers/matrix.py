"""The peers of workloads/matrix.lua and workloads/network.lua."""

import math

import numpy as np

from peers.common import MODULUS, squares, use_jax

MATRIX_BATCH, GEMM_SIDES = 1 << 20, {"cpu": 2048, "cuda": 4096}
NETWORK_ROWS = {"cpu": 1 << 18, "cuda": 1 << 22}


def factors(count, n):
    return squares(count, n, 389), squares(count, n, 613)


def summarize_matrices(result):
    result = np.asarray(result)
    return f"mean {result.mean(dtype=np.float64):.3e}, probe {result[-1, 1, 2]:.3e}"


def product3_with_jax(case):
    jax = use_jax(case.device)
    a, b = map(jax.numpy.asarray, factors(MATRIX_BATCH, 3))
    compiled = jax.jit(jax.numpy.matmul)
    return lambda: compiled(a, b).block_until_ready(), summarize_matrices


def inverse4_with_warp(case):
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


def gemm_with_numpy(case):
    a, b = factors(1, GEMM_SIDES["cpu"])
    return lambda: a @ b, summarize_matrices


def gemm_with_torch(case):
    import torch

    torch.set_float32_matmul_precision("highest")
    a, b = (torch.from_numpy(factor[0]).cuda() for factor in factors(1, GEMM_SIDES["cuda"]))

    def finished():
        result = a @ b
        torch.cuda.synchronize()
        return result

    return finished, lambda result: summarize_matrices(result.cpu()[None])


def jax_network(device):
    """The network without TF32, its input and its weights."""
    jax = use_jax(device)
    jnp = jax.numpy

    def numbers(*shape):
        return (jnp.arange(math.prod(shape)) % MODULUS * 389 % MODULUS / 1024 - 0.5).reshape(shape)

    @jax.jit
    def network(h, weights):
        for w in weights[:-1]:
            h = jnp.tanh(jnp.matmul(h, w, precision="highest"))
        return jnp.matmul(h, weights[-1], precision="highest")

    layers = [numbers(*shape).T for shape in ((64, 3), (64, 64), (64, 64), (1, 64))]
    return network, numbers(NETWORK_ROWS[device], 3), layers


def mlp_with_jax(case):
    def summarize(result):
        return f"mean size {float(abs(result).mean()):.3e}, probe {float(result[2, 0]):.3e}"

    network, x, layers = jax_network(case.device)
    return lambda: network(x, layers).block_until_ready(), summarize


PEERS = {
    ("cpu", "product3"): {"jax": product3_with_jax},
    ("cpu", "inverse4"): {"warp": inverse4_with_warp},
    ("cpu", "gemm"): {"numpy": gemm_with_numpy},
    ("cuda", "gemm"): {"torch": gemm_with_torch},
    ("cpu", "mlp"): {"jax": mlp_with_jax},
    ("cuda", "mlp"): {"jax": mlp_with_jax},
}
