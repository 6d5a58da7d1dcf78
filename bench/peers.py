"""Times other libraries on one workload, for run.lua.

usage: peers.py cpu|cuda THREADS WORKLOAD

Prints `peer<TAB>median seconds<TAB>summary of its result` for each peer. One that is not installed is named on
standard error and left out. The method is that of measure.lua.
"""

import math
import os
import re
import statistics
import sys
import time

LEAST_RUNS, MOST_RUNS, ENOUGH_SECONDS = 3, 15, 1
GYROID_PERIODS = 8
MRI = os.environ.get("MRI", "/usr/share/mricron/templates/ch2better.nii.gz")


def mesh_input(name):
    """The row-major samples and the level of workloads/mesh.lua."""
    import numpy as np

    if name == "mri":
        import nibabel

        return np.ascontiguousarray(np.asarray(nibabel.load(MRI).dataobj).T), 80.5

    kind, side = re.fullmatch(r"(sphere|gyroid)(\d+)", name).groups()
    n = int(side)
    samples = np.empty((n, n, n), np.float32)
    if kind == "sphere":
        squares = (np.arange(n) - (n - 1) / 2) ** 2
        for i in range(n):
            samples[i] = 0.4 * n - np.sqrt(squares[i] + squares[:, None] + squares)
    else:
        period = n // GYROID_PERIODS
        angles = [(i % period + 0.25) * (2 * math.pi / period) for i in range(n)]
        sin, cos = (np.array([f(angle) for angle in angles]) for f in (math.sin, math.cos))
        for i in range(period):
            samples[i::period] = sin[i] * cos[:, None] + sin[:, None] * cos + sin * cos[i]
    return samples, 0.0


def flying_edges(name, threads):
    """VTK's fastest extractor, on as many threads as mooncube, making nothing but points and triangles."""
    from vtkmodules import vtkCommonCore, vtkCommonDataModel, vtkFiltersCore
    from vtkmodules.util import numpy_support

    if not vtkCommonCore.vtkSMPTools.SetBackend("STDThread"):
        raise ImportError("this build of VTK has no threads")
    vtkCommonCore.vtkSMPTools.Initialize(threads)

    samples, level = mesh_input(name)
    grid = vtkCommonDataModel.vtkImageData()
    grid.SetDimensions(*reversed(samples.shape))
    grid.GetPointData().SetScalars(numpy_support.numpy_to_vtk(samples.reshape(-1)))

    def extract():
        extractor = vtkFiltersCore.vtkFlyingEdges3D()
        extractor.SetComputeNormals(False)
        extractor.SetComputeGradients(False)
        extractor.SetComputeScalars(False)
        extractor.SetValue(0, level)
        extractor.SetInputData(grid)
        extractor.Update()
        return extractor.GetOutput()

    return extract, lambda mesh: f"{mesh.GetNumberOfPoints()} vertices, {mesh.GetNumberOfPolys()} triangles"


# By device and family. A peer takes the workload's name and a thread count, and gives the call to time and a
# function that sums up its result.
PEERS = {
    ("cpu", "mesh"): {"vtk-flying-edges": flying_edges},
}


def median_time(call):
    times = []
    while len(times) < LEAST_RUNS or (len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        del result  # outside the timed part
    return statistics.median(times)


def main(device, threads, workload):
    family, name = workload.split("/")
    for peer, prepare in PEERS.get((device, family), {}).items():
        try:
            call, summarize = prepare(name, int(threads))
        except ImportError as error:
            print(f"# {peer} is left out of {workload}: {error}", file=sys.stderr)
            continue
        summary = summarize(call())  # also the warm-up
        print(peer, median_time(call), summary, sep="\t", flush=True)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
