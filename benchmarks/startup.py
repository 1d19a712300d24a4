"""Time a new process that prints a small table, with and without compiled kernels on disk."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SCRIPTS = {
    "NumPy, pandas, Numba and one cached kernel": (
        "import numpy, pandas, numba\n"
        "@numba.njit(cache=True)\n"
        "def double(x): return 2 * x\n"
        "double(1.0)"
    ),
    "bmavs, attitude data": "import bmavs\nprint(bmavs.bms(bmavs.datasets.attitude()).coef())",
    "bmavs, growth data": "import bmavs\nprint(bmavs.bms(bmavs.datasets.fls()).coef())",
}


def seconds(script: Path) -> float:
    environment = os.environ | {"NUMBA_CACHE_DIR": str(script.parent / "cache")}
    start = time.perf_counter()
    subprocess.run([sys.executable, script], check=True, capture_output=True, env=environment)
    return time.perf_counter() - start


if __name__ == "__main__":
    print("| Process | First run, s | Later runs, s |\n|---|---|---|")
    for name, code in SCRIPTS.items():
        with tempfile.TemporaryDirectory() as folder:
            (script := Path(folder, "script.py")).write_text(code)
            first, *later = (seconds(script) for _ in range(12))
        print(f"| {name} | {first:.1f} | {statistics.median(later):.2f} |")
