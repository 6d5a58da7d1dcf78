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


def keep_a_tenth():
    from fast_simplification import simplify

    return lambda vertices, faces: simplify(vertices, faces, target_reduction=0.9)


@runs_once
def fast_simplification(case):
    """It keeps neither the pieces nor the surface from crossing."""
    simplify, vertices, faces = keep_a_tenth(), case.load("vertices"), case.load("faces")
    return lambda: simplify(vertices, faces), lambda _: ""


PEERS = {
    ("cpu", "simplify"): {"fast-simplification": fast_simplification},
    ("cpu", "check"): {"meshlib": meshlib_crossings},
}
