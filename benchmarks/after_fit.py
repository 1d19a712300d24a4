"""Time the tables, plots and intervals of a fit with 5,000 stored models, beside R BMS's.

Usage: python benchmarks/after_fit.py FILE.csv. Each call gets a fresh copy of the fit, so it
pays for all that it needs. Times are processor seconds, and a plot's include writing a PNG.
"""

import io
import os
import pickle
import shutil
import subprocess
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from pathlib import Path

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MPLBACKEND="Agg")

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import bmavs

ROWS = 10_000


def seconds(call: Callable[[bmavs.BMAResult], object], pickled: bytes) -> float:
    fit, start = pickle.loads(pickled), time.process_time()
    call(fit)
    if plt.get_fignums():
        plt.gcf().savefig(io.BytesIO(), format="png")  # pyplot.savefig would draw it once more
        plt.close("all")
    return time.process_time() - start


def r_seconds(path: str) -> dict[str, str]:
    if not shutil.which("Rscript"):
        return {}
    command = ["Rscript", Path(__file__).with_suffix(".R"), path, str(ROWS)]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return {task: f"{float(time):,.2f}" for task, time in (line.split("\t") for line in lines)}


if __name__ == "__main__":
    warnings.simplefilter("ignore", bmavs.errors.CoverageWarning)
    data = pd.read_csv(sys.argv[1])
    new = data.iloc[np.arange(ROWS) % len(data)]
    fitted = bmavs.bms(data, nmodel=5000, seed=1)
    calls: dict[str, Callable[[bmavs.BMAResult], object]] = {
        "coef(exact=True)": lambda fit: fit.coef(exact=True),
        "pmp": lambda fit: fit.pmp(),
        "topmodels": lambda fit: fit.topmodels(),
        "beta_draws": lambda fit: fit.beta_draws(),
        "vcov": lambda fit: fit.vcov(),
        "conf_int": lambda fit: fit.conf_int(),
        "image": lambda fit: fit.image(),
        "plot": lambda fit: fit.plot(),
        "plot_pip": lambda fit: fit.plot_pip(),
        "plot_coef": lambda fit: fit.plot_coef(),
        "plot_comp": lambda fit: bmavs.plot_comp(fit, fit),
        "density plot": lambda fit: fit.density(fit.pip.idxmax()).plot(),
        "density grid": lambda fit: fit.density().plot(),
        "predictive density plot": lambda fit: fit.pred_density(new[:1]).plot(),
        "intervals": lambda fit: fit.predict(new, interval=0.9),
    }
    pickled, in_r = pickle.dumps(fitted), r_seconds(sys.argv[1])
    print("| Call | bmavs, s | R BMS, s |\n|---|---|---|")
    for task, call in calls.items():
        _, *times = (seconds(call, pickled) for _ in range(4))
        print(f"| {task} | {np.median(times):.2f} | {in_r.get(task, '')} |")
    for rows in ROWS // 10, ROWS:
        tracemalloc.start()
        pickle.loads(pickled).predict(new[:rows], interval=0.9)
        print(
            f"Peak memory for {rows:,} intervals: {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        )
        tracemalloc.stop()
