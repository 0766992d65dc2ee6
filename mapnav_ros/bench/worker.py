"""`python -m mapnav_ros.bench.worker NAME THREADS` prints one benchmark's row as JSON."""

import importlib
import json
import os
import sys

from mapnav_ros.bench.suite import BENCHMARKS


def main(name: str, threads: int) -> None:
    # XLA takes no thread count and uses every core it may, so this comes before any library loads.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    os.environ.update(OMP_NUM_THREADS=str(threads), MKL_NUM_THREADS=str(threads), JAX_PLATFORMS="cpu")
    benchmark = BENCHMARKS[name]
    module = importlib.import_module(f"mapnav_ros.bench.{benchmark.module}")
    print(json.dumps(getattr(module, benchmark.function)(threads)))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
