"""Usage: exchange_tensors.py LIBRARY numpy|torch cpu|cuda

Exchanges DLPack tensors between libmooncube and a peer in this process, in both directions, and checks values,
shared memory and lifetimes. Prints "ok NAME" for each check.
"""
import ctypes as c
import gc
import sys
import weakref

import numpy as np

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
MC_FLOAT64 = DTYPES.index("float64")
DL_CPU, DL_CUDA = 1, 2
FRESH, USED = b"dltensor", b"used_dltensor"  # a capsule keeps only the address of its name

library_path, peer_name, device_name = sys.argv[1:]
DEVICE = {"cpu": 0, "cuda": 1}[device_name]
library = c.CDLL(library_path)
library.mc_last_error.restype = c.c_char_p
python = c.pythonapi
python.PyCapsule_New.restype = c.py_object
python.PyCapsule_GetPointer.restype = c.c_void_p


def struct(**fields):
    return type("struct", (c.Structure,), {"_fields_": list(fields.items())})


Words = c.c_int64 * 8
Shape = struct(ndim=c.c_int, extent=Words)
Scalar = struct(dtype=c.c_int, f=c.c_double)
Argument = struct(array=c.c_void_p, scalar=Scalar)
Range = struct(first=c.c_int64, count=c.c_int64, step=c.c_int64)
Info = struct(shape=Shape, strides=Words, size=c.c_int64, dtype=c.c_int, device=c.c_int, readonly=c.c_bool,
              label=c.c_char_p)
Room = c.c_int64 * 64  # for an mc_foreign or an mc_stats


def call(name, *arguments):
    if getattr(library, name)(*arguments) != 0:
        raise RuntimeError(library.mc_last_error().decode())


def live_bytes():
    gc.collect()
    stats = Room()
    library.mc_get_stats(stats)
    return stats[0]


class Array:
    """An mc_array, made by the named call."""

    def __init__(self, name, *arguments):
        self.handle = c.c_void_p()
        self._as_parameter_ = c.pointer(self.handle)
        call(name, *arguments, self)

    def release(self):
        library.mc_array_release(self)

    def info(self):
        info = Info()
        call("mc_array_describe", self, c.byref(info))
        return info

    def address(self):
        address = c.c_void_p()
        call("mc_pointer", self, c.byref(address))
        return address.value

    def values(self):
        info = self.info()
        values = np.empty(info.shape.extent[:info.shape.ndim], DTYPES[info.dtype])
        call("mc_to_bytes", self, c.c_void_p(values.ctypes.data), c.c_size_t(values.nbytes))
        return values

    def set(self, index, value):
        call("mc_set", self, Words(*index), c.byref(Scalar(MC_FLOAT64, value)))
        call("mc_synchronize")

    def times(self, factor):
        arguments = (Argument * 2)(Argument(c.addressof(self.handle)), Argument(None, Scalar(MC_FLOAT64, factor)))
        return Array("mc_apply", library.mc_op_find(b"mul"), arguments, 2)

    def __dlpack_device__(self):
        return (DL_CUDA if DEVICE else DL_CPU, 0)

    def __dlpack__(self, **_):
        """The export has waited for the device, so the receiver's stream does not matter."""
        tensor = c.c_void_p()
        call("mc_to_dlpack", self, c.byref(tensor))
        return python.PyCapsule_New(tensor, c.c_char_p(FRESH), None)


def ours(values):
    shape = Shape(values.ndim, Words(*values.shape))
    return Array("mc_from_bytes", values.tobytes(), c.c_size_t(values.nbytes), c.byref(shape),
                 DTYPES.index(values.dtype.name), DEVICE)


def take(tensor):
    peer.wait()
    capsule, memory = c.py_object(tensor.__dlpack__()), Room()
    call("mc_dlpack_describe", c.c_void_p(python.PyCapsule_GetPointer(capsule, c.c_char_p(FRESH))), memory)
    array = Array("mc_wrap", memory)
    python.PyCapsule_SetName(capsule, c.c_char_p(USED))
    return array


class NumPy:
    dtypes = DTYPES if np.lib.NumpyVersion(np.__version__) >= "1.25.0" else DTYPES[1:]
    writes_imports = False
    has_negative_strides = True
    make = staticmethod(np.array)
    take = staticmethod(lambda array: np.from_dlpack(array))
    values = staticmethod(np.array)
    address = staticmethod(lambda tensor: tensor.ctypes.data)
    wait = staticmethod(lambda: None)

    @staticmethod
    def watch(tensor):
        """A function that says whether the tensor's memory has been given up."""
        reference = weakref.ref(tensor)
        return lambda: reference() is None


class Torch:
    dtypes = [name for name in DTYPES if name not in ("uint16", "uint32", "uint64")]
    writes_imports = True
    has_negative_strides = False
    make = staticmethod(lambda values: torch.tensor(values, device=device_name))
    take = staticmethod(lambda array: torch.from_dlpack(array))
    values = staticmethod(lambda tensor: tensor.cpu().numpy().copy())
    address = staticmethod(lambda tensor: tensor.data_ptr())
    wait = staticmethod(lambda: torch.cuda.synchronize() if DEVICE else None)
    watch = staticmethod(lambda tensor: StorageWeakRef(tensor.untyped_storage()).expired)


if peer_name == "torch":
    import torch
    from torch.multiprocessing.reductions import StorageWeakRef
peer = {"numpy": NumPy, "torch": Torch}[peer_name]


def sample(dtype="float32", shape=(4, 5, 6)):
    numbers = np.random.default_rng(1).integers(0, 2 if dtype == "bool" else 100, shape)
    return np.asarray(numbers).astype(dtype)


def assert_same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), (found, expected)
    assert np.array_equal(found, expected), (found, expected)


def types_and_shapes():
    for values in [sample(dtype) for dtype in peer.dtypes] + [sample(shape=()), sample(shape=(0, 3))]:
        imported, own = take(peer.make(values)), ours(values)
        assert imported.info().device == DEVICE
        assert_same(imported.values(), values)
        assert_same(peer.values(peer.take(own)), values)
        imported.release()
        own.release()


def imported_views():
    views = [lambda a: a[1:, ::2, 2:5], lambda a: a.swapaxes(0, 2), lambda a: a[2, :, 3]]
    if peer.has_negative_strides:
        views.append(lambda a: a[::-1, :, ::-2])
    for view in views:
        tensor = view(peer.make(sample()))
        array = take(tensor)
        assert array.address() == peer.address(tensor)
        assert_same(array.values(), view(sample()))
        array.release()


def exported_views():
    for first, step in [(1, 2)] + [(5, -2)] * peer.has_negative_strides:
        whole = ours(sample())
        turned = Array("mc_permute", whole, (c.c_int * 3)(2, 0, 1))
        part = Array("mc_slice", turned, c.byref(Range(first, 3, step)), 1)
        tensor = peer.take(part)
        assert peer.address(tensor) == part.address()
        assert_same(peer.values(tensor), sample().transpose(2, 0, 1)[first::step])
        for array in whole, turned, part:
            array.release()


def writes_to_an_import():
    tensor = peer.make(sample())
    array, expected = take(tensor), sample()
    doubled = array.times(2)
    array.set((1, 2, 3), -7)
    tensor[3, 0, 1] = -9
    peer.wait()
    expected[1, 2, 3], expected[3, 0, 1] = -7, -9
    assert_same(peer.values(tensor), expected)
    assert_same(array.values(), expected)
    assert_same(doubled.values(), sample() * 2)
    array.release()
    doubled.release()


def writes_to_a_lazy_export():
    source = ours(sample())
    array, expected = source.times(3), sample() * 3
    tensor = peer.take(array)
    array.set((1, 2, 3), -7)
    expected[1, 2, 3] = -7
    if peer.writes_imports:
        tensor[3, 0, 1] = expected[3, 0, 1] = -9.0
        peer.wait()
    assert_same(peer.values(tensor), expected)
    assert_same(array.values(), expected)
    assert_same(source.values(), sample())
    source.release()
    array.release()


def an_import_lives_until_its_last_view_goes():
    tensor = peer.make(sample())
    is_gone, array = peer.watch(tensor), take(tensor)
    row = Array("mc_slice", array, c.byref(Range(2, 1, 0)), 1)
    del tensor
    array.release()
    gc.collect()
    assert not is_gone()
    assert_same(row.values(), sample()[2])
    row.release()
    gc.collect()
    assert is_gone()


def an_export_lives_until_its_last_view_goes():
    before, values = live_bytes(), sample(shape=(300, 400))
    array = ours(values)
    row = peer.take(array)[7]
    array.release()
    other = ours(values + 1)  # it would take the same memory, if that were free
    assert live_bytes() == before + 2 * values.nbytes
    assert_same(peer.values(row), values[7])
    other.release()
    del row
    assert live_bytes() == before


def a_refused_tensor_stays_with_its_owner():
    tensor = peer.make(sample("complex64"))
    is_gone, message = peer.watch(tensor), ""
    try:
        take(tensor)
    except RuntimeError as refusal:
        message = str(refusal)
    assert "type (code 5" in message, message
    assert_same(peer.values(tensor), sample("complex64"))
    del tensor
    gc.collect()
    assert is_gone()


for check in (types_and_shapes, imported_views, exported_views, writes_to_an_import, writes_to_a_lazy_export,
              an_import_lives_until_its_last_view_goes, an_export_lives_until_its_last_view_goes,
              a_refused_tensor_stays_with_its_owner):
    check()
    assert live_bytes() == 0, check.__name__ + " leaked"
    print("ok", check.__name__, flush=True)
