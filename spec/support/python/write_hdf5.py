"""Writes the files of spec/io/hdf5_spec.lua into a folder, which gets the subfolder "in" for the inputs."""

import os
import struct
import sys

import h5py
import numpy as np

os.chdir(sys.argv[1])
os.makedirs("in/parts")
COUNTING = np.arange(6 * 8 * 10, dtype="<i2").reshape(6, 8, 10)


def write(path, **options):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("g/data", data=COUNTING, **options).attrs["element_size_um"] = [1.5, 0.25, 0.5]
        file["row"] = [1, 2]


def virtual(path, source):
    layout = h5py.VirtualLayout(COUNTING.shape, COUNTING.dtype)
    layout[:] = h5py.VirtualSource(source, "g/data", COUNTING.shape)
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("data", layout)


for plain in ("outside.h5", "in/plain.h5", "in/parts/inside.h5"):
    write(plain)
for raw, samples in (("outside.raw", COUNTING), ("in/parts/inside.raw", COUNTING), ("in/short.raw", COUNTING[:5])):
    samples.tofile(raw)
write("in/swapped.h5", dtype=">f4")
write("in/half.h5", dtype="f2", chunks=(4, 3, 7), compression="lzf")
write("in/gzip.h5", chunks=(2, 4, 5), compression="gzip", shuffle=True, fletcher32=True)

write("in/damaged.h5", chunks=(2, 4, 5), compression="gzip")
with h5py.File("in/damaged.h5", "r+") as file:
    file["g/data"].id.write_direct_chunk((4, 4, 5), b"no deflate")

write("in/twice_packed.h5", chunks=(6, 8, 10), scaleoffset=0, compression="lzf")


# Blosc, Zstandard and LZF each have a form that holds bytes as they are.
def blosc(raw):
    return struct.pack("<4B3I", 2, 1, 2, 2, len(raw), len(raw), 16 + len(raw)) + raw


def zstd(raw):
    return struct.pack("<IBB", 0xFD2FB528, 0x20, len(raw)) + (8 * len(raw) + 1).to_bytes(3, "little") + raw


def lzf(raw):
    return b"".join(bytes([0, byte]) for byte in raw)


for pack, number in ((blosc, 32001), (zstd, 32015), (lzf, 32000)):
    with h5py.File(f"in/{pack.__name__}.h5", "w") as file:
        for name, length in (("sound", 160), ("short", 150)):
            data = file.create_dataset(
                name, COUNTING.shape, COUNTING.dtype, chunks=(1, 8, 10), compression=number, allow_unknown_filter=True
            )
            for z, plane in enumerate(COUNTING):
                data.id.write_direct_chunk((z, 0, 0), pack(plane.tobytes()[:length]))

with h5py.File("in/large.h5", "w") as file:
    data = file.create_dataset("data", (130, 512, 512), "u1", chunks=(2, 512, 512), compression="lzf")
    data[:, 3, 5] = np.arange(130)

with h5py.File("in/several.h5", "w") as file:
    file["mask"] = COUNTING > 100
    file["records"] = np.zeros((2, 2, 2), complex)
    file["tagged"] = np.stack([COUNTING.T, -COUNTING.T], -1)
    file["tagged"].attrs["axistags"] = '{"axes": [{"key": "x"}, {"key": "y"}, {"key": "z"}, {"key": "c"}]}'
    file["colours"] = np.stack([COUNTING] * 3, -1)
    file["colours"].attrs.update(resolution=[40, 8, 4], offset=[80, 0, 12], units=np.bytes_("nm"))
    file.create_dataset("plugin", (2, 2, 2), "u1", compression=32004, allow_unknown_filter=True)

for name, target in (("inside", "parts/inside"), ("outside", "../outside"), ("absolute", os.path.abspath("outside"))):
    virtual(f"in/virtual_{name}.h5", target + ".h5")
    with h5py.File(f"in/link_{name}.h5", "w") as file:
        file["data"] = h5py.ExternalLink(target + ".h5", "g/data")
    with h5py.File(f"in/storage_{name}.h5", "w") as file:
        file.create_dataset("data", COUNTING.shape, COUNTING.dtype, external=target + ".raw")
virtual("in/virtual_missing.h5", "absent.h5")
with h5py.File("in/storage_short.h5", "w") as file:
    file.create_dataset("data", COUNTING.shape, COUNTING.dtype, external="short.raw")
