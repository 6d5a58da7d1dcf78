"""The peers of workloads/labels.lua."""

import numpy as np

from peers.mesh import vtk_extraction, vtk_grid


def discrete_flying_edges(case):
    """One surface for each label. VTK leaves them open at the border, so it gets a border of zeros."""
    from vtkmodules import vtkFiltersGeneral

    samples = np.ascontiguousarray(case.load("samples").T)
    labels = np.unique(samples[samples != 0]).tolist()
    return vtk_extraction(vtkFiltersGeneral.vtkDiscreteFlyingEdges3D, np.pad(samples, 1), labels, case.threads)


def surface_nets(case):
    """It smooths 16 times, and gives all the walls as one mesh, which may cross itself."""
    from vtkmodules import vtkFiltersCore

    samples = np.ascontiguousarray(case.load("samples").T)
    labels, grid = np.unique(samples[samples != 0]).tolist(), vtk_grid(samples, case.threads)

    def extract():
        nets = vtkFiltersCore.vtkSurfaceNets3D()
        nets.SetInputData(grid)
        for number, label in enumerate(labels):
            nets.SetLabel(number, label)
        nets.Update()
        return nets.GetOutput()

    return extract, lambda _: ""


PEERS = {
    ("cpu", "frog"): {"vtk-discrete-flying-edges": discrete_flying_edges},
    ("cpu", "nets"): {"vtk-surface-nets": surface_nets},
}
