"""The peers of workloads/routine.lua."""

import torch

from peers.array import SIDES, array_inputs
from peers.common import MODULUS


def square():
    return array_inputs(torch.arange(SIDES["cuda"], dtype=torch.int32, device="cuda"), torch.Tensor.float)[0]


def scattered():
    return (torch.arange(1 << 26, device="cuda") * 2654435761 % (1 << 24)).float() / (1 << 24) - 0.25


def matrices(count, side):
    places = torch.arange(count * side * side, device="cuda")
    return ((places * places % MODULUS * places % MODULUS).float() / 1024).reshape(count, side, side)


ROUTINES = {
    "sort": (scattered, lambda x: x.sort().values),
    "sort-rows": (lambda: scattered().reshape(-1, 1024), lambda x: x.sort(1).values),
    "cumsum": (lambda: square().reshape(-1), lambda x: x.cumsum(0)),
    "cumsum-rows": (square, lambda x: x.cumsum(1)),
    "cumsum-columns": (square, lambda x: x.cumsum(0)),
    "sum-rows": (square, lambda x: x.sum(1)),
    "sum-columns": (square, lambda x: x.sum(0)),
    "sum-short-rows": (lambda: square().reshape(-1, 16), lambda x: x.sum(1)),
    "matmul16": (lambda: matrices(1, 4096)[0].half(), lambda x: x @ x),
    "eigh": (lambda: matrices(4096, 16), lambda x: torch.linalg.eigh(x).eigenvalues),
    "svd": (lambda: matrices(256, 64), lambda x: torch.linalg.svd(x, full_matrices=False).S),
}


def with_torch(case):
    make, call = ROUTINES[case.name]
    x = make()

    def finished():
        result = call(x)
        torch.cuda.synchronize()
        return result

    return finished, lambda result: f"mean size {float(result.double().abs().mean()):.2e}"


PEERS = {("cuda", "*"): {"torch": with_torch}}
