"""Distance fields of the MRI's surface."""

from peers.common import meshlib_surface, runs_once


@runs_once
def dense(case):
    mr, mesh = meshlib_surface(case)
    mesh.getAABBTree()
    settings = mr.MeshToDistanceVolumeParams()
    # MeshLib samples the centres of its voxels.
    settings.vol.origin, settings.vol.voxelSize = mr.Vector3f(-1, -1, -1), mr.Vector3f(2, 2, 2)
    settings.vol.dimensions = mr.Vector3i(151, 185, 158)
    return lambda: mr.meshToDistanceVolume(mr.MeshPart(mesh), settings), lambda v: f"{v.min:.2f} to {v.max:.2f}"


@runs_once
def band(case):
    mr, mesh = meshlib_surface(case)
    return lambda: mr.meshToLevelSet(mr.MeshPart(mesh), mr.AffineXf3f(), mr.Vector3f(1, 1, 1), 3), None


PEERS = {("cpu", "dense"): {"meshlib": dense}, ("cpu", "band"): {"openvdb": band}}
