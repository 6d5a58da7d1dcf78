"""Times other libraries on workloads, for run.lua. The peers of FAMILY/NAME are in peers/FAMILY.py.

usage: time_peers.py cpu|cuda THREADS FOLDER WORKLOAD...

Prints `workload<TAB>peer<TAB>median seconds<TAB>summary of its result` for each peer. One that is not installed is
named on standard error and left out. The method is that of measure.lua.
"""

import dataclasses
import importlib
import statistics
import sys
import time
from pathlib import Path

LEAST_RUNS, MOST_RUNS, ENOUGH_SECONDS = 3, 15, 1
LEAST_SECONDS = 0.05


@dataclasses.dataclass
class Case:
    """What a peer is given. It returns the call to time, and a function that sums up its result, or None."""

    family: str
    name: str
    device: str
    threads: int
    folder: Path  # holds the files that the workloads wrote
    calls: int = 1  # a peer sets this if its call repeats the work

    def load(self, array):
        """One of the workload's `peer_inputs`."""
        import numpy as np

        return np.load(self.folder / f"{self.family}.{self.name}.{array}.npy")


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def median_time(call):
    times = []
    while len(times) < LEAST_RUNS or sum(times) < (ENOUGH_SECONDS if len(times) < MOST_RUNS else LEAST_SECONDS):
        times.append(timed(call)[0])
    return statistics.median(times)


def time_peer(prepare, case):
    call, summarize = prepare(case)
    seconds, result = timed(call)
    summary = summarize(result) if summarize else ""
    del result
    if not getattr(prepare, "runs_once", False):
        seconds = median_time(call)
    return seconds / case.calls, summary


def peers_of(case):
    if not (Path(__file__).parent / "peers" / f"{case.family}.py").exists():
        return {}
    try:
        peers = importlib.import_module(f"peers.{case.family}").PEERS
    except ImportError as error:
        print(f"# the peers of {case.family}/{case.name} are left out: {error}", file=sys.stderr)
        return {}
    return peers.get((case.device, case.name), peers.get((case.device, "*"), {}))


def main(device, threads, folder, *workloads):
    for workload in workloads:
        case = Case(*workload.split("/"), device, int(threads), Path(folder))
        for peer, prepare in peers_of(case).items():
            try:
                print(workload, peer, *time_peer(prepare, dataclasses.replace(case)), sep="\t", flush=True)
            except ImportError as error:
                print(f"# {peer} is left out of {workload}: {error}", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    main(*sys.argv[1:])
