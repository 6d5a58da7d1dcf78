"""SciPy's answers for spec/shape/scans_spec.lua. Usage: label_scans.py IN.npz OUT.npz. Status 3: no SciPy."""

import sys

try:
    import numpy as np
    from scipy import ndimage
except ImportError:
    sys.exit(3)


def largest_first(mask, rank):
    """SciPy numbers pieces in the order of its array, so with z first that breaks ties as mooncube does."""
    labels, count = ndimage.label(mask.T, ndimage.generate_binary_structure(3, rank))
    numbers = np.zeros(count + 1, np.int32)
    numbers[1 + np.argsort(-np.bincount(labels.ravel())[1:], kind="stable")] = np.arange(1, count + 1)
    return numbers[labels].T


given = np.load(sys.argv[1])
scan, mask, affine = given["scan"], given["mask"], given["affine"]
labels = largest_first(mask, 1)
numbers, boxes = np.arange(1, labels.max() + 1), ndimage.find_objects(labels)
np.savez(
    sys.argv[2],
    labels6=labels,
    labels18=largest_first(mask, 2),
    labels26=largest_first(mask, 3),
    filled=ndimage.binary_fill_holes(mask),
    count=ndimage.sum_labels(mask, labels, numbers),
    centre=np.array(ndimage.center_of_mass(mask, labels, numbers)) @ affine[:3, :3].T + affine[:3, 3],
    first=[[axis.start + 1 for axis in box] for box in boxes],
    last=[[axis.stop for axis in box] for box in boxes],
    mean=ndimage.mean(scan, labels, numbers),
    min=ndimage.minimum(scan, labels, numbers),
    max=ndimage.maximum(scan, labels, numbers),
)
