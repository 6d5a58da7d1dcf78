"""SciPy's distances, morphology and medians of a scan.

usage: morph_scans.py IN.npz OUT.npz
IN holds `scan`, `mask`, `spacing`, a `small` radius and a `large` one. Exits with 3 if a module is missing.
"""
import sys

try:
    import numpy as np
    from scipy import ndimage
except ImportError:
    sys.exit(3)

given = np.load(sys.argv[1])
scan, mask, spacing = given["scan"], given["mask"], given["spacing"]
small, large = (float(given[name]) * (1 + 1e-6) for name in ("small", "large"))


def depth(inside):
    return ndimage.distance_transform_edt(inside, sampling=spacing)


def closed(radius, close):
    margin = (radius / spacing).astype(int) + 1
    return close(np.pad(mask, [(n, n) for n in margin]))[tuple(slice(n, -n) for n in margin)]


offsets = np.ix_(*(np.arange(-int(small / step), int(small / step) + 1) * step for step in spacing))
ball = sum(offset**2 for offset in offsets) <= small**2
eroded = ndimage.binary_erosion(mask, ball, border_value=1)
np.savez(
    sys.argv[2],
    signed=depth(~mask) - depth(mask),
    dilate=ndimage.binary_dilation(mask, ball),
    erode=eroded,
    open=ndimage.binary_dilation(eroded, ball),
    close=closed(small, lambda padded: ndimage.binary_closing(padded, ball)),
    close_large=closed(large, lambda padded: depth(depth(~padded) <= large) > large),
    median1=ndimage.median_filter(scan, 3, mode="nearest"),
    median2=ndimage.median_filter(scan[:, :, :8], 5, mode="nearest"),
)
