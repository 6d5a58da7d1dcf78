"""The peer of the whole way from a scan to a model."""

import numpy as np

from peers.common import runs_once
from peers.finish import keep_a_tenth
from peers.mesh import mri_input, vtk_grid


@runs_once
def vtk_and_fast_simplification(case):
    """Twenty steps of VTK's filter do as much as ten of Taubin's pairs."""
    from vtkmodules import vtkFiltersCore, vtkImagingGeneral
    from vtkmodules.util.numpy_support import vtk_to_numpy

    samples, level = mri_input(case)
    grid, simplify = vtk_grid(np.pad(samples, 1).astype(np.float32), case.threads), keep_a_tenth()

    def make_model():
        blur = vtkImagingGeneral.vtkImageGaussianSmooth()
        blur.SetInputData(grid)
        blur.SetStandardDeviation(1)
        surface = vtkFiltersCore.vtkFlyingEdges3D()
        surface.SetInputConnection(blur.GetOutputPort())
        surface.SetValue(0, level)
        surface.SetComputeNormals(False)
        surface.SetComputeScalars(False)
        body = vtkFiltersCore.vtkPolyDataConnectivityFilter()
        body.SetInputConnection(surface.GetOutputPort())
        body.SetExtractionModeToLargestRegion()
        smooth = vtkFiltersCore.vtkWindowedSincPolyDataFilter()
        smooth.SetInputConnection(body.GetOutputPort())
        smooth.SetNumberOfIterations(20)
        smooth.Update()
        mesh = smooth.GetOutput()
        corners = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray())
        return simplify(vtk_to_numpy(mesh.GetPoints().GetData()), corners.reshape(-1, 3))

    return make_model, lambda _: ""


PEERS = {("cpu", "print"): {"vtk+fast-simplification": vtk_and_fast_simplification}}
