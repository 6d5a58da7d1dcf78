"""Usage: python3 read_meshes.py READER FILE...

Prints, as Lua, what an independent reader finds in each file: the position and the normal at every corner of every
triangle, and the file's comment. Ends with status 3 if the reader is absent.
"""
import importlib.util
import json
import os
import sys

if not importlib.util.find_spec(sys.argv[1]) or not importlib.util.find_spec("numpy"):
    sys.exit(3)

import numpy


def by_trimesh(path):
    import trimesh

    mesh = trimesh.load(path, process=False)
    if isinstance(mesh, trimesh.Scene):
        (node,) = mesh.graph.nodes_geometry
        matrix, name = mesh.graph[node]
        mesh, turn = mesh.geometry[name], matrix[:3, :3]
        normals = mesh.vertex_normals @ turn.T / numpy.cbrt(numpy.linalg.det(turn))
        return mesh.vertices @ turn.T, mesh.faces, normals, ""
    return mesh.vertices, mesh.faces, mesh.vertex_normals, ""


def by_vtkmodules(path):
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkIOGeometry import vtkGLTFReader, vtkOBJReader, vtkSTLReader
    from vtkmodules.vtkIOPLY import vtkPLYReader

    # 3D Slicer looks for the frame in the same comments.
    make, comment = {
        ".ply": (vtkPLYReader, lambda: reader.GetComments().GetValue(0)),
        ".stl": (vtkSTLReader, lambda: reader.GetHeader()),
        ".obj": (vtkOBJReader, lambda: reader.GetComment()),
        ".glb": (vtkGLTFReader, lambda: ""),
    }[os.path.splitext(path)[1]]
    reader = make()
    reader.SetFileName(path)
    reader.Update()
    data = reader.GetOutput()
    while data.IsA("vtkMultiBlockDataSet"):
        data = data.GetBlock(0)
    normals = data.GetPointData().GetNormals()
    faces = vtk_to_numpy(data.GetPolys().GetConnectivityArray())
    return vtk_to_numpy(data.GetPoints().GetData()), faces, vtk_to_numpy(normals) if normals else None, comment()


def at_corners(rows, faces):
    numbers = [] if rows is None else numpy.float32(rows[faces]).ravel().tolist()
    return "{" + ",".join(map(repr, numbers)) + "}"


print("return {")
for name in sys.argv[2:]:
    vertices, faces, normals, comment = globals()["by_" + sys.argv[1]](name)
    print("{ positions = %s," % at_corners(vertices, faces))
    print("  normals = %s, comment = %s }," % (at_corners(normals, faces), json.dumps(comment)))
print("}")
