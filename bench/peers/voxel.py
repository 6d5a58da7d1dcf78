"""The peers of workloads/voxel.lua."""

import numpy as np

from peers.common import runs_once


def samples_of(case):
    """With x the fastest in memory, as the workload has them."""
    return np.asfortranarray(case.load("samples"))


def with_cupy(call, summarize, margin=0):
    """The peer that runs call(ndimage, samples) on a GPU. Its axes are z, y, x, since CuPy wants rows in order."""

    def prepare(case):
        import cupy
        from cupyx.scipy import ndimage

        samples = cupy.asarray(np.pad(samples_of(case).T, margin))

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


def show_greatest(distances):
    return f"at most {float(distances.max()):.4f}"


def show_sum(samples):
    return f"sum {int(samples.sum(dtype=np.int64))}"


@runs_once
def distance_with_edt(case):
    import edt

    mask = samples_of(case)
    return lambda: edt.edt(mask, parallel=case.threads), show_greatest


@runs_once
def closing_with_fastmorph(case):
    """Its ball and its border are its own, so its result is not compared."""
    import fastmorph

    mask = samples_of(case)
    return lambda: fastmorph.spherical_close(mask, radius=3, parallel=case.threads), None


def closing_with_cupy(case):
    """Its border erodes, so the mask gets a margin of empty space, before the timing."""
    import cupy

    z, y, x = np.ogrid[-3:4, -3:4, -3:4]
    ball = cupy.asarray(x * x + y * y + z * z <= 9)
    return with_cupy(lambda ndimage, mask: ndimage.binary_closing(mask, ball), show_sum, margin=3)(case)


@runs_once
def median_with_simpleitk(case):
    import SimpleITK as itk

    image = itk.GetImageFromArray(samples_of(case).T)
    return lambda: itk.Median(image, [1, 1, 1]), lambda result: show_sum(itk.GetArrayViewFromImage(result))


distance_with_cupy = with_cupy(
    lambda ndimage, mask: ndimage.distance_transform_edt(mask, float64_distances=False), show_greatest
)
median_with_cupy = with_cupy(lambda ndimage, scan: ndimage.median_filter(scan, 3, mode="nearest"), show_sum)

PEERS = {
    ("cpu", "components"): {"cc3d": components_with_cc3d},
    ("cpu", "components-noise"): {"cc3d": components_with_cc3d},
    ("cuda", "components"): {"cupy": components_with_cupy},
    ("cuda", "components-noise"): {"cupy": components_with_cupy},
    ("cpu", "distance"): {"edt": distance_with_edt},
    ("cpu", "closing"): {"fastmorph": closing_with_fastmorph},
    ("cpu", "median"): {"simpleitk": median_with_simpleitk},
    ("cuda", "distance"): {"cupy": distance_with_cupy},
    ("cuda", "distance-noise"): {"cupy": distance_with_cupy},
    ("cuda", "closing"): {"cupy": closing_with_cupy},
    ("cuda", "median"): {"cupy": median_with_cupy},
}
