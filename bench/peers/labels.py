"""The peer of workloads/labels.lua."""

import numpy as np

from peers.mesh import vtk_extraction


def discrete_flying_edges(case):
    """One surface for each label. VTK leaves them open at the border, so it gets a border of zeros."""
    from vtkmodules import vtkFiltersGeneral

    samples = np.ascontiguousarray(case.load("samples").T)
    labels = np.unique(samples[samples != 0]).tolist()
    return vtk_extraction(vtkFiltersGeneral.vtkDiscreteFlyingEdges3D, np.pad(samples, 1), labels, case.threads)


PEERS = {("cpu", "frog"): {"vtk-discrete-flying-edges": discrete_flying_edges}}
