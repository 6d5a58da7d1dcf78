"""Reading the mesh files that workloads/read.lua writes."""

from peers.common import runs_once


def meshlib(extension):
    @runs_once
    def prepare(case):
        from meshlib import mrmeshpy

        def summarize(mesh):
            return f"{mesh.topology.numValidVerts()} vertices, {mesh.topology.numValidFaces()} triangles"

        return lambda: mrmeshpy.loadMesh(case.folder / f"surface.{extension}"), summarize

    return prepare


PEERS = {("cpu", extension): {"meshlib": meshlib(extension)} for extension in ("stl", "obj")}
