"""Draws the charts for which a run has figures: python -m bench.chart figures.json docs/images"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

from .training import TITLE

_EFFORTS = "fast", "normal", "high"
_PEERS = {"JAX": "o", "FANN": "D", "numpy": "s", "PyTorch": "^", "scikit-learn": "v", "Python": "x"}


def training_speed(rows):
    figure = Figure((8, 4), layout="constrained")
    ax = figure.subplots()
    for peer, marker in _PEERS.items():
        ratios = [row.get(peer, float("nan")) / row["annc"] for row in rows]
        ax.scatter(ratios, range(len(rows)), marker=marker, label=peer, zorder=2)
    ax.axvline(1, color="black", linewidth=1, label="annc")
    ax.set(xscale="log", xlabel="training time, as a multiple of annc's")
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.set_yticks(range(len(rows)), [f"{row['network']}, batch {row['batch']:,}" for row in rows])
    ax.invert_yaxis()
    ax.grid(color="0.9")
    figure.legend(loc="outside upper center", ncols=7, frameon=False, columnspacing=1)
    return figure


def loss_against_time(scores, seconds):
    """Each is the last row of its table."""
    points = {name: (float(seconds[name]), float(scores[name])) for name in list(scores)[1:]}
    efforts = [points[name] for name in _EFFORTS if name in points]
    figure = Figure((6.4, 3), layout="constrained")
    ax = figure.subplots()
    ax.plot(*zip(*efforts, strict=True), color="C0")
    for name, point in points.items():
        ax.plot(*point, "o", color="C0" if name in _EFFORTS else "C1")
        label = f'annc, "{name}"' if name in _EFFORTS else name
        ax.annotate(label, point, (6, 6), textcoords="offset points")
    ax.set(xscale="log", xlabel="seconds to fit all the tables", ylabel="held-out loss")
    ax.xaxis.set_major_formatter("{x:,g}")
    ax.margins(0.2, 0.15)
    ax.grid(color="0.9")
    return figure


if __name__ == "__main__":
    path, folder = map(Path, sys.argv[1:])
    figures = json.loads(path.read_text())
    if TITLE in figures:
        rows = [row for row in figures[TITLE] if "annc" in row]
        training_speed(rows).savefig(folder / "training-speed.png")
    if "Tables: loss" in figures:
        ends = figures["Tables: loss"][-1], figures["Tables: seconds"][-1]
        loss_against_time(*ends).savefig(folder / "loss-against-time.png")
