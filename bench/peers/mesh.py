"""The peer of workloads/mesh.lua."""

import math
import re

import numpy as np

GYROID_PERIODS = 8


def mri_input(case):
    return np.ascontiguousarray(case.load("samples").T), 80.5


def mesh_input(case):
    """The row-major samples and the level."""
    if case.name == "mri":
        return mri_input(case)

    kind, side = re.fullmatch(r"(sphere|gyroid)(\d+)", case.name).groups()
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


def vtk_grid(samples, threads):
    """Also gives VTK as many threads as mooncube."""
    from vtkmodules import vtkCommonCore, vtkCommonDataModel
    from vtkmodules.util import numpy_support

    if not vtkCommonCore.vtkSMPTools.SetBackend("STDThread"):
        raise ImportError("this build of VTK has no threads")
    vtkCommonCore.vtkSMPTools.Initialize(threads)

    grid = vtkCommonDataModel.vtkImageData()
    grid.SetDimensions(*reversed(samples.shape))
    grid.GetPointData().SetScalars(numpy_support.numpy_to_vtk(samples.reshape(-1)))
    return grid


def vtk_extraction(make_extractor, samples, levels, threads):
    """It makes nothing but points and triangles."""
    grid = vtk_grid(samples, threads)

    def extract():
        extractor = make_extractor()
        extractor.SetComputeNormals(False)
        extractor.SetComputeGradients(False)
        extractor.SetComputeScalars(False)
        for number, level in enumerate(levels):
            extractor.SetValue(number, level)
        extractor.SetInputData(grid)
        extractor.Update()
        return extractor.GetOutput()

    return extract, lambda mesh: f"{mesh.GetNumberOfPoints()} vertices, {mesh.GetNumberOfPolys()} triangles"


def flying_edges(case):
    """VTK's fastest extractor."""
    from vtkmodules import vtkFiltersCore

    samples, level = mesh_input(case)
    return vtk_extraction(vtkFiltersCore.vtkFlyingEdges3D, samples, [level], case.threads)


PEERS = {("cpu", "*"): {"vtk-flying-edges": flying_edges}}
