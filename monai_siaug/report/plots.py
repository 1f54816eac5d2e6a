"""The report's plots, each as its title and inline SVG."""

import textwrap
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from monai_siaug.report.curves import KINDS, curves
from monai_siaug.report.evidence import Evidence
from monai_siaug.report.page import colour, inline_svg, plotting

HISTORY_PLOTS = [
    ("pretraining", "loss", "Pretraining loss"),
    ("pretraining", "spread", "Spread of the features (0 is collapse)"),
    ("training", "loss", "Training loss"),
    ("training", "validation_auroc", "Validation macro AUROC"),
]
LEGEND_WIDTH = 38  # characters; a candidate's name may end in its encoder's
HISTORY_HEIGHT, LEGEND_LINE = 2.3, 0.16  # inches


def _spread_low_probabilities(axes: Axes) -> None:
    """Square-root axes, since a rare finding's probabilities would all crowd into the corner."""
    root = (lambda x: np.sign(x) * np.abs(x) ** 0.5, lambda x: x * np.abs(x))
    axes.set_xscale("function", functions=root)
    axes.set_yscale("function", functions=root)
    ticks, limits = [0, 0.02, 0.1, 0.25, 0.5, 1], (-0.0004, 1.04)
    names = [f"{tick:g}" for tick in ticks]
    axes.set(xticks=ticks, yticks=ticks, xticklabels=names, yticklabels=names, xlim=limits, ylim=limits)


def curve_plots(evidence: Evidence) -> dict[str, Markup]:
    plots = {}
    for name, kind in KINDS.items():
        with plotting() as axes:
            if name != "precision_recall":
                axes.plot([0, 1], [0, 1], color="#aab3bf", linestyle=(0, (3, 3)), linewidth=1)
            for column, (x, y) in curves(evidence, kind).items():
                label = evidence.scored.model_columns[column]
                marker = "o" if name == "reliability" or len(x) == 1 else ""
                # The page's legend picks a curve out by the end of this id.
                axes.plot(x, y, color=colour(label), marker=marker, markersize=3, gid=f"{name}-label-{label}")
            if name == "reliability":
                _spread_low_probabilities(axes)
            else:
                axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
            axes.set(xlabel=kind.x.replace("_", " "), ylabel=kind.y.replace("_", " "))
            plots[kind.title] = inline_svg(axes)
    return plots


def _history(folder: Path, column: str) -> np.ndarray:
    file = folder / "history.csv"
    table = pd.read_csv(file) if file.is_file() else pd.DataFrame()
    return table.reindex(columns=["epoch", column]).dropna().to_numpy().T


def history_plots(pretraining: list[Path], training: list[Path]) -> dict[str, Markup]:
    """From the history.csv of each of these folders that has one."""
    folders = {"pretraining": pretraining, "training": training}
    plots = {}
    for job, column, title in HISTORY_PLOTS:
        with plotting(2.9, HISTORY_HEIGHT) as axes:
            for position, folder in enumerate(folders[job]):
                epochs, values = _history(folder, column)
                if len(epochs):
                    marker = "." if len(epochs) < 30 else ""
                    name = textwrap.fill(folder.name, LEGEND_WIDTH)
                    axes.plot(epochs, values, label=name, color=colour(position), marker=marker)
            if axes.lines:
                axes.set_xlabel("epoch")
                if column == "spread":
                    axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
                axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
                legend = axes.figure.legend(loc="outside lower left", fontsize=8, frameon=False)
                lines = sum(text.get_text().count("\n") + 1 for text in legend.texts)
                cast(Figure, axes.figure).set_figheight(HISTORY_HEIGHT + lines * LEGEND_LINE)
                plots[title] = inline_svg(axes)
    return plots
