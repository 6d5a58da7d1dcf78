"""The peers of workloads/query.lua."""

import numpy as np

from peers.common import meshlib_surface, runs_once


@runs_once
def meshlib_tree(case):
    _, surface = meshlib_surface(case)

    def build():
        surface.invalidateCaches()
        return surface.getAABBTree()

    return build, None


@runs_once
def fcpw_closest(case):
    import fcpw

    scene = fcpw.scene_3D()
    scene.set_object_count(1)
    scene.set_object_vertices(np.asfortranarray(case.load("vertices")), 0)
    scene.set_object_triangles(np.asfortranarray(case.load("faces")), 0)
    scene.build(fcpw.aggregate_type.bvh_surface_area, True)
    points, found = np.asfortranarray(case.load("points")), fcpw.interaction_3D_list()
    limits = np.full(len(points), np.inf, np.float32)
    return (
        lambda: scene.find_closest_points(points, limits, found),
        lambda _: f"mean distance {np.mean([each.d for each in found]):.4f}",
    )


def embree_rays(case):
    """Its Python binding casts on one thread."""
    from embreex import mesh_construction, rtcore_scene

    scene = rtcore_scene.EmbreeScene()
    mesh_construction.TriangleMesh(scene, case.load("vertices"), case.load("faces"))
    origins, directions = case.load("points"), case.load("directions")
    return lambda: scene.run(origins, directions), lambda faces: f"{100 * (faces >= 0).mean():.2f}% hit"


PEERS = {
    ("cpu", "build"): {"meshlib": meshlib_tree},
    ("cpu", "closest"): {"fcpw": fcpw_closest},
    ("cpu", "rays"): {"embree-one-thread": embree_rays},
}
