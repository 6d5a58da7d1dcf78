"""Usage: python3 read_scene.py READER FILE

Prints, as JSON, what an independent reader finds in each named part: the sum of its vertices in millimetres, and its
colour or those of its vertices. Ends with status 3 if the reader is absent.
"""
import importlib.util
import json
import sys

if not importlib.util.find_spec(sys.argv[1]):
    sys.exit(3)


def by_trimesh(path):
    import trimesh

    scene = trimesh.load(path, process=False)
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        mesh = scene.geometry[name]
        assert mesh.is_volume
        painted = mesh.visual.vertex_attributes.get("color")
        colors = [mesh.visual.material.baseColorFactor[:3].tolist()] if painted is None else (painted // 257).tolist()
        yield name, (1000 * trimesh.transform_points(mesh.vertices, matrix)).tolist(), colors


def by_lib3mf(path):
    import lib3mf

    model = lib3mf.get_wrapper().CreateModel()
    reader = model.QueryReader("3mf")
    reader.SetStrictModeActive(True)
    reader.ReadFromFile(path)
    assert reader.GetWarningCount() == 0 and model.GetUnit() == lib3mf.ModelUnit.MilliMeter
    assert model.GetBuildItems().Count() == 1
    objects = model.GetMeshObjects()
    while objects.MoveNext():
        mesh = objects.GetCurrentMeshObject()
        assert mesh.IsManifoldAndOriented()
        group, usual, _ = mesh.GetObjectLevelProperty()
        group, painted = model.GetColorGroupByID(group), {}
        for face in range(mesh.GetTriangleCount()):
            painted.update(zip(mesh.GetTriangle(face).Indices, mesh.GetTriangleProperties(face).PropertyIDs))
        entries = [painted[vertex] for vertex in sorted(painted)] if group.GetCount() > 1 else [usual]
        colors = [[color.Red, color.Green, color.Blue] for color in map(group.GetColor, entries)]
        yield mesh.GetName(), [list(vertex.Coordinates) for vertex in mesh.GetVertices()], colors


parts = globals()["by_" + sys.argv[1]](sys.argv[2])
print(json.dumps({name: {"sum": [round(sum(axis), 4) for axis in zip(*vertices)], "colors": colors}
                  for name, vertices, colors in parts}))
