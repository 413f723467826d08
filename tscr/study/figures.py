"""Draws the paper's Figures 3 to 5 from the study's results."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

POSITIONS, SENSITIVITY = "positions.png", "sensitivity.png"
_RECALLS = ("recall@1", "recall@10", "recall@50")
_MARKERS = "osD^v"
_DPI = 110


def draw_figures(results: Mapping[str, Any], folder: Path) -> None:
    _positions(results["positions"]).savefig(folder / POSITIONS, dpi=_DPI)
    _sensitivity(results["ablations"]).savefig(folder / SENSITIVITY, dpi=_DPI)


def _positions(systems: Mapping[str, Any]) -> Figure:
    figure = Figure(figsize=(11, 3.8), layout="constrained")
    shown = [name for name in systems if name.startswith("tscr") or name == "popularity"]
    for axes, metric in zip(figure.subplots(1, len(_RECALLS)), _RECALLS, strict=True):
        for name, marker in zip(shown, _MARKERS, strict=False):
            points = {f"{place}\n{each['targets']:,}": each for place, each in systems[name].items()}
            _line(axes, points, metric, label=name, marker=marker)
        axes.set(title=metric.capitalize(), xlabel="Position in the dialogue, and targets", ylim=(0, None))
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(shown), frameon=False)
    return figure


def _sensitivity(ablations: Mapping[str, Any]) -> Figure:
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    grid = figure.subplots(2, len(_RECALLS), sharey="col")
    for row, table in zip(grid, ("width", "mask proportion"), strict=True):
        for axes, metric in zip(row, _RECALLS, strict=True):
            _line(axes, {name: each["standard"] for name, each in ablations[table].items()}, metric, marker="o")
            axes.set(title=metric.capitalize(), xlabel=table.capitalize())
    return figure


def _line(axes: Axes, points: Mapping[str, Any], metric: str, **style: Any) -> None:
    """A metric across some labelled points, in a band of its 95% interval."""
    (line,) = axes.plot(list(points), [each[metric] for each in points.values()], markersize=4, **style)
    low, high = zip(*(each["intervals"][metric] for each in points.values()), strict=True)
    axes.fill_between(list(points), low, high, color=line.get_color(), alpha=0.15, linewidth=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
