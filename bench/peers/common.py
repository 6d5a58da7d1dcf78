"""What the peers of several families share."""

import os

import numpy as np

MODULUS = 1021


def runs_once(prepare):
    """Marks a peer that takes seconds and compiles nothing, so that its first call is the one timed."""
    prepare.runs_once = True
    return prepare


def use_jax(device):
    os.environ["JAX_PLATFORMS"] = device
    import jax

    return jax


def meshlib_surface(case):
    """MeshLib's module, and its mesh of what geometry.for_peers hands over."""
    from meshlib import mrmeshnumpy, mrmeshpy

    return mrmeshpy, mrmeshnumpy.meshFromFacesVerts(case.load("faces"), case.load("vertices"))


def squares(count, n, step):
    """Matrices of multiples of 1/1024, which every library computes alike."""
    places = np.arange(count * n * n, dtype=np.int32)
    return (np.float32(places % MODULUS * step % MODULUS) / 1024).reshape(count, n, n)
