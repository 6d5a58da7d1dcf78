"""The peers of workloads/sparse.lua."""

import numpy as np

from peers.common import runs_once

SIDE, ROUNDS = 128, 100


def laplacian():
    from scipy import sparse

    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], (SIDE, SIDE))
    return sparse.kronsum(sparse.kronsum(line, line), line).tocsr()


def summarize(x):
    return f"at most {float(x.max()):.3f}"


@runs_once
def with_scipy(case):
    from scipy.sparse.linalg import cg

    matrix, b = laplacian(), np.ones(SIDE**3)
    return lambda: cg(matrix, b, rtol=0, maxiter=ROUNDS)[0], summarize


def with_cupy(case):
    import cupy
    from cupyx.scipy.sparse import csr_matrix
    from cupyx.scipy.sparse.linalg import cg

    matrix, b = csr_matrix(laplacian()), cupy.ones(SIDE**3)

    def finished():
        x = cg(matrix, b, maxiter=ROUNDS)[0]  # far too few rounds to reach the default tolerance
        cupy.cuda.Device().synchronize()
        return x

    return finished, summarize


PEERS = {("cpu", "cg"): {"scipy": with_scipy}, ("cuda", "cg"): {"cupy": with_cupy}}
