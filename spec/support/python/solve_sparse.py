"""SciPy's answers for spec/sparse/scipy_spec.lua. Usage: solve_sparse.py IN.npz OUT.npz. Status 3: no SciPy."""

import sys

try:
    import numpy as np
    from scipy import sparse
    from scipy.sparse import linalg
except ImportError:
    sys.exit(3)

ROUNDS = 3  # too few to reach the default tolerance, whose name changes between versions

given = np.load(sys.argv[1])
b, places = given["b"], (given["rows"].astype(int) - 1, given["columns"].astype(int) - 1)
a = sparse.coo_matrix((given["values"], places), (len(b), len(b))).tocsr()
normal = (a.T @ a).tocsr()
answers = {"dense": a.toarray(), "product": a @ b, "normal": normal.toarray()}
for name, matrix in (("cg", normal), ("bicgstab", a)):
    solve, jacobi = getattr(linalg, name), sparse.diags(1 / matrix.diagonal())
    answers[name] = linalg.spsolve(matrix.tocsc(), b)
    answers[name + "_early"] = solve(matrix, b, maxiter=ROUNDS, atol=0)[0]
    answers[name + "_jacobi"] = solve(matrix, b, maxiter=ROUNDS, atol=0, M=jacobi)[0]
np.savez(sys.argv[2], **answers)
