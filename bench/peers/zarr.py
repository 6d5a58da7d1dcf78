"""Loading the arrays that workloads/zarr.lua writes."""


def zarr_python(codec):
    def prepare(case):
        import zarr

        def load():
            return zarr.open_array(case.folder / f"{codec}.zarr", mode="r")[...]

        return load, lambda samples: f"last sample {samples[-1, -1, -1]}"

    return prepare


PEERS = {("cpu", codec): {"zarr-python": zarr_python(codec)} for codec in ("blosc", "zstd")}
