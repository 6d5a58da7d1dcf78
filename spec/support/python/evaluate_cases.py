"""Answers for spec/support/numpy_cases.lua. Usage: evaluate_cases.py IN.npz OUT.npz. Status 3: no NumPy or SciPy."""

import sys

try:
    import numpy as np
    from scipy.spatial.transform import Rotation
except ImportError:
    sys.exit(3)


def written(a, mask, values):
    a = a.copy()
    a[mask] = values
    return a


np.seterr(all="ignore")
given, answers = np.load(sys.argv[1]), {}
names = set(given.files)
for case in (name[5:] for name in names if name.startswith("text_")):
    scope = {letter: given[f"{letter}_{case}"] for letter in "abcdefg" if f"{letter}_{case}" in names}
    found = eval(given[f"text_{case}"].tobytes(), {"np": np, "Rotation": Rotation, "written": written, **scope})
    for n, value in enumerate(found if isinstance(found, tuple) else (found,), 1):
        answers[f"{case}_{n}"] = np.array(value, order="C")
np.savez(sys.argv[2], **answers)
