"""The peers of workloads/gradient.lua, and of the gradient in workloads/network.lua."""

from peers.array import EXPRESSIONS, SIDES, array_inputs
from peers.common import MODULUS, use_jax
from peers.kernel import CUBE_SIDES
from peers.matrix import jax_network


def with_jax(case):
    jax = use_jax(case.device)
    jnp = jax.numpy

    def chain(x, y):
        return EXPRESSIONS["chain"](jnp, x, y).sum()

    def stencil(u):
        mid = slice(1, -1)
        across = u[:-2, mid, mid] + u[2:, mid, mid] + u[mid, :-2, mid] + u[mid, 2:, mid]
        out = across + u[mid, mid, :-2] + u[mid, mid, 2:] - 6 * u[mid, mid, mid]
        return jnp.vdot(out, out, precision="highest")

    if case.name == "chain":
        loss, inputs = chain, array_inputs(jnp.arange(SIDES[case.device], dtype=jnp.int32), jnp.float32)
    else:
        side = CUBE_SIDES[case.device] + 2
        places = jnp.arange(side**3, dtype=jnp.int32).reshape(side, side, side)
        loss, inputs = stencil, [jnp.float32(places % MODULUS * 389 % MODULUS) / 1024]
    both = jax.jit(jax.value_and_grad(loss, range(len(inputs))))

    def summarize(result):
        return f"value {float(result[0]):.2e}, probe {float(result[1][0].reshape(-1)[inputs[0].size // 7]):.3e}"

    return lambda: jax.block_until_ready(both(*inputs)), summarize


def mlp_with_jax(case):
    def summarize(result):
        return "mean sizes " + " ".join(f"{float(abs(part).mean()):.2e}" for part in (result[0], *result[1]))

    jax = use_jax(case.device)
    network, x, layers = jax_network(case.device)
    both = jax.jit(jax.value_and_grad(lambda weights, h: (network(h, weights) ** 2).sum()))
    return lambda: jax.block_until_ready(both(layers, x)), summarize


PEERS = {
    ("cpu", "*"): {"jax": with_jax},
    ("cuda", "*"): {"jax": with_jax},
    ("cpu", "mlp"): {"jax": mlp_with_jax},
    ("cuda", "mlp"): {"jax": mlp_with_jax},
}
