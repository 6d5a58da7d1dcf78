"""NumPy's answers for spec/matrix/numpy_spec.lua. Usage: solve_matrices.py IN.npz OUT.npz. Status 3: no NumPy."""

import sys

try:
    import numpy as np
except ImportError:
    sys.exit(3)

given, answers = np.load(sys.argv[1]), {}
for case in (name[2:] for name in given.files if name.startswith("a_")):
    a, b, positive = (given[f"{part}_{case}"] for part in ("a", "b", "positive"))
    r = np.array([np.linalg.qr(matrix)[1] for matrix in a])
    found = {
        "matmul": a.swapaxes(1, 2) @ b,
        "svd": np.linalg.svd(a, compute_uv=False),
        "qr": r * np.sign(r.diagonal(axis1=1, axis2=2))[:, :, None],
        "lstsq": np.array([np.linalg.lstsq(*system, rcond=None)[0] for system in zip(a, b)]),
        "eigh": np.linalg.eigvalsh(positive),
        "cholesky": np.linalg.cholesky(positive),
    }
    if a.shape[1] == a.shape[2]:
        found.update(det=np.linalg.det(a), inverse=np.linalg.inv(a), solve=np.linalg.solve(a, b))
    answers.update({f"{name}_{case}": value for name, value in found.items()})
np.savez(sys.argv[2], **answers)
