"""NumPy's answers for spec/array/fourier_spec.lua. Usage: transform_arrays.py IN.npz OUT.npz. Status 3: no NumPy."""

import sys

try:
    import numpy as np
except ImportError:
    sys.exit(3)


def split(z):
    return np.stack([z.real, z.imag], -1)


given, answers = np.load(sys.argv[1]), {}
for case in (name[2:] for name in given.files if name.startswith("a_")):
    a, axes = given[f"a_{case}"], [int(axis) - 1 for axis in given[f"axes_{case}"]]
    z, lengths = a[..., 0] + 1j * a[..., 1], [a.shape[axis] for axis in axes]
    found = {
        "fft": split(np.fft.fftn(z, axes=axes)),
        "ifft": split(np.fft.ifftn(z, axes=axes)),
        "rfft": split(np.fft.rfftn(z.imag, axes=axes)),
        "even": np.fft.irfftn(z, lengths[:-1] + [max(2 * lengths[-1] - 2, 1)], axes),
        "odd": np.fft.irfftn(z, lengths[:-1] + [2 * lengths[-1] - 1], axes),
        "seven": np.fft.irfftn(z, lengths[:-1] + [7], axes),
    }
    answers.update({f"{name}_{case}": np.ascontiguousarray(value) for name, value in found.items()})
np.savez(sys.argv[2], **answers)
