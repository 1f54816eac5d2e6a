"""Each study's figure, drawn from its table."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from monai_siaug.report.page import inline_svg, plotting
from monai_siaug.studies.designs import IDENTITY
from monai_siaug.studies.tables import METRICS


def name_columns(table: pd.DataFrame) -> list[str]:
    return list(table)[: list(table).index("status")]


def draw(study: str, table: pd.DataFrame) -> dict[str, Markup]:
    if study == "grid":
        return {
            metric.replace("_", " ").replace("auroc", "AUROC"): _heat_map(table, metric) for metric in METRICS
        }
    table = table[table.status == "ok"]
    panels = [name for name in ("tested on", "findings") if name in table]
    groups = table.groupby(panels, sort=False) if panels else [(("test",), table)]
    chart = _curves if study == "efficiency" else _intervals
    return {", ".join(map(str, title)): chart(rows.drop(columns=panels)) for title, rows in groups}


def _heat_map(table: pd.DataFrame, metric: str) -> Markup:
    """As in the paper, a single augmentation sits on the diagonal."""
    order = list(table["first"].unique())
    cells = table.assign(second=table.second.where(table.second != IDENTITY, table["first"]))
    values = cells.pivot(index="first", columns="second", values=metric).loc[order, order]
    goodness = values if metric == "macro_auroc" else -values
    with plotting(4.6, 4.2) as axes:
        darkness = np.asarray(axes.imshow(goodness, cmap="Blues").norm(np.ma.masked_invalid(goodness)))
        for _, cell in cells.iterrows():
            row, column = order.index(cell["first"]), order.index(cell.second)
            dark = cell.status == "ok" and darkness[row, column] > 0.6
            text = f"{cell[metric]:.3f}" + "*" * cell.winner if cell.status == "ok" else cell.status[:5] + "."
            axes.text(
                column, row, text, ha="center", va="center", size=7.5, color="white" if dark else "black"
            )
        axes.set_xticks(range(len(order)), order, rotation=45, ha="right")
        axes.set_yticks(range(len(order)), order)
        axes.set(xlabel="second", ylabel="first")
        axes.grid(False)
        return inline_svg(axes)


def _intervals(rows: pd.DataFrame) -> Markup:
    names = rows[[name for name in name_columns(rows) if rows[name].nunique() > 1] or name_columns(rows)]
    with plotting(6, 0.9 + 0.2 * len(rows)) as axes:
        places = range(len(rows))
        axes.hlines(places, rows.macro_auroc_low, rows.macro_auroc_high)
        axes.plot(rows.macro_auroc, places, "o", markersize=4)
        axes.set_yticks(
            places, names.astype(str).agg(", ".join, axis=1) + rows.winner.map({True: " *", False: ""})
        )
        axes.set(xlabel="macro AUROC", ylabel=", ".join(names), ylim=(len(rows) - 0.5, -0.5))
        return inline_svg(axes)


def _curves(rows: pd.DataFrame) -> Markup:
    with plotting(5, 3.6) as axes:
        for strategy, curve in rows.groupby("strategy", sort=False):
            percent = 100 * curve["labels used"]
            axes.plot(percent, curve.macro_auroc, "o-", markersize=4, label=strategy)
            axes.fill_between(percent, curve.macro_auroc_low, curve.macro_auroc_high, alpha=0.12)
        axes.set(xscale="log", xlabel="% of the training labels", ylabel="macro AUROC")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
        axes.legend()
        return inline_svg(axes)
