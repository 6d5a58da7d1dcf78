"""The peers of the workloads that finish a mesh."""

from peers.common import meshlib_surface, runs_once


@runs_once
def meshlib_crossings(case):
    """It seeks only crossings, and builds its tree for that."""
    meshlib, surface = meshlib_surface(case)

    def find():
        surface.invalidateCaches()
        return meshlib.findSelfCollidingTriangles(meshlib.MeshPart(surface))

    return find, lambda pairs: f"{len(pairs)} crossings"


PEERS = {
    ("cpu", "check"): {"meshlib": meshlib_crossings},
}
