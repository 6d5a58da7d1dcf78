"""The peers of workloads/voxel.lua."""

import numpy as np


def samples_of(case):
    """With x the fastest in memory, as the workload has them."""
    return np.asfortranarray(case.load("samples"))


def with_cupy(call, summarize):
    """The peer that runs call(ndimage, samples) on a GPU. Its axes are z, y, x, since CuPy wants rows in order."""

    def prepare(case):
        import cupy
        from cupyx.scipy import ndimage

        samples = cupy.asarray(samples_of(case).T)

        def run():
            result = call(ndimage, samples)
            cupy.cuda.Device().synchronize()
            return result

        return run, summarize

    return prepare


def count_components(labels):
    return f"{int(labels.max())} components"


def components_with_cc3d(case):
    """It has one thread."""
    import cc3d

    mask = samples_of(case)
    return lambda: cc3d.connected_components(mask, connectivity=6, binary_image=True), count_components


components_with_cupy = with_cupy(lambda ndimage, mask: ndimage.label(mask)[0], count_components)

PEERS = {
    ("cpu", "components"): {"cc3d": components_with_cc3d},
    ("cpu", "components-noise"): {"cc3d": components_with_cc3d},
    ("cuda", "components"): {"cupy": components_with_cupy},
    ("cuda", "components-noise"): {"cupy": components_with_cupy},
}
