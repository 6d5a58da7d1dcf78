"""Usage: python3 read_volumes.py READER FILE...

Prints, as Lua, what an independent reader finds in each file. Ends with status 3 if the reader is absent or too old.
"""
import importlib.util
import sys

if not importlib.util.find_spec(sys.argv[1]) or not importlib.util.find_spec("numpy"):
    sys.exit(3)

import numpy


def by_nibabel(path):
    import nibabel

    image = nibabel.load(path)
    qform, code = image.header.get_qform(coded=True)
    assert code == 0 or numpy.allclose(qform, image.affine, atol=1e-5), "the qform differs from the sform"
    unit = {"unknown": "", "meter": "m", "micron": "um", "mm": "mm"}[image.header.get_xyzt_units()[0]]
    return numpy.asanyarray(image.dataobj), image.affine[:3], unit


def by_nrrd(path):
    import nrrd

    data, header = nrrd.read(path)
    affine = numpy.vstack([header["space directions"], header["space origin"]]).T
    if header.get("space") == "left-posterior-superior":
        affine[:2] *= -1
    return data, affine, header.get("space units", [""])[0]


def by_mrcfile(path):
    import mrcfile

    assert mrcfile.validate(path, sys.stderr)
    with mrcfile.open(path) as image:
        affine = numpy.column_stack([numpy.diag(image.voxel_size.item()), image.header.origin.item()])
        return image.data.T.copy(), affine, "angstrom"


def by_vtkmodules(path):
    from vtkmodules import vtkIOImage
    from vtkmodules.util.numpy_support import vtk_to_numpy
    from vtkmodules.vtkCommonCore import vtkVersion

    name = "vtkNIFTIImageReader" if ".nii" in path else "vtkNrrdReader" if ".nrrd" in path else "vtkMRCReader"
    if name == "vtkMRCReader" and (vtkVersion.GetVTKMajorVersion(), vtkVersion.GetVTKMinorVersion()) <= (9, 1):
        sys.exit(3)  # it reads uint16 maps as two components
    reader = getattr(vtkIOImage, name)()
    reader.SetFileName(path)
    reader.Update()
    image = reader.GetOutput()
    affine = numpy.eye(4)
    affine[:3] = numpy.column_stack([numpy.diag(image.GetSpacing()), image.GetOrigin()])
    if ".nii" in path:
        form = reader.GetSFormMatrix()
        affine = numpy.array([[form.GetElement(i, j) for j in range(4)] for i in range(4)]) @ affine
    data = vtk_to_numpy(image.GetPointData().GetScalars()).reshape(image.GetDimensions(), order="F")
    return data, affine[:3], ""


def as_lua(values):
    return "{%s}" % ", ".join(map(as_lua, values)) if isinstance(values, list) else repr(float(values))


print("return {")
for path in sys.argv[2:]:
    data, affine, unit = globals()["by_" + sys.argv[1]](path)
    print('{data = %s, affine = %s, unit = "%s"},' % (as_lua(data.tolist()), as_lua(affine.tolist()), unit))
print("}")
