"""The monitor's page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from monai_siaug.monitor.audit import AUROC, CALIBRATION, SENSITIVITY, Audit
from monai_siaug.monitor.findings import FAMILIES, Findings, named, shown
from monai_siaug.monitor.trends import Point, Trend
from monai_siaug.report.page import colour, inline_svg, plotting, write_page

PLOTTED_PERIODS, TABLED_PERIODS, PLOTTED_SCANNERS = 104, 10, 10
GREY, RED = "#5b6675", "#cf3a45"
ACCURACY = {AUROC: "AUROC", SENSITIVITY: "Sensitivity", CALIBRATION: "Cases observed / expected"}
MEASURES: dict[str, Callable[[Point], float | None]] = {
    "Images scored": lambda point: point.scored,
    "Unfamiliar": lambda point: point.unfamiliar / point.scored if point.scored else None,
    "Score drift": lambda point: point.furthest(*FAMILIES["score_drift"]),
    "Embedding drift": lambda point: point.furthest(*FAMILIES["embedding_drift"]),
}


def _span(periods: list[pd.Period]) -> pd.PeriodIndex:
    """Empty periods too, so that a gap shows."""
    return pd.period_range(max(periods[0], periods[-1] - PLOTTED_PERIODS + 1), periods[-1])


@contextmanager
def _over(span: pd.PeriodIndex) -> Iterator[Axes]:
    with plotting(3.2, 2.3) as axes:
        ticks = np.unique(np.linspace(0, len(span) - 1, 3).astype(int))
        axes.set_xticks(ticks, [named(span[tick]) for tick in ticks])
        axes.set_xlim(-0.5 - len(span) / 30, len(span) * 31 / 30 - 0.5)
        yield axes


def _line(axes: Axes, span: pd.PeriodIndex, values: dict, position: int) -> None:
    places, line = (
        np.array([(n, values[each]) for n, each in enumerate(span) if each in values], float).reshape(-1, 2).T
    )
    axes.plot(places, line, marker="o", markersize=3 if len(span) < 30 else 1.5, color=colour(position))


def _drift_plots(trends: list[Trend], span: pd.PeriodIndex) -> dict[str, Markup]:
    plots = {}
    for title, measure in MEASURES.items():
        with _over(span) as axes:
            for position, trend in enumerate(trends):
                values = dict.fromkeys(span, 0) if title == "Images scored" else {}
                _line(axes, span, values | {point.period: measure(point) for point in trend.points}, position)
            if title.endswith("drift"):
                axes.axhline(trends[0].points[-1].limit, color=RED, linestyle="--", linewidth=1)
            if title == "Unfamiliar":
                axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.set_ylim(0, axes.get_ylim()[1] * 1.05)
            plots[title] = inline_svg(axes)
    return plots


def _accuracy_plots(audit: Audit, label: str) -> dict[str, Markup]:
    span, plots = _span(list(audit.by_period)), {}
    for name, title in ACCURACY.items():
        found = {period: audit.by_period.get(period, {}).get(label, {}).get(name) for period in span}
        if not any(found.values()):
            continue
        with _over(span) as axes:
            _, low, high = np.array([each or [np.nan] * 3 for each in found.values()]).T
            axes.vlines(range(len(span)), low, high, color=colour(0), alpha=0.35)
            _line(axes, span, {period: each.value for period, each in found.items() if each}, 0)
            if test := audit.test.get(label, {}).get(name):
                axes.axhspan(test.low, test.high, color=GREY, alpha=0.12, linewidth=0)
            if test or name == CALIBRATION:
                axes.axhline(test.value if test else 1, color=GREY, linestyle="--", linewidth=1)
            plots[title] = inline_svg(axes)
    return plots


def write_monitor_page(file: Path, findings: Findings) -> None:
    (everything, *scanners), audit = findings.trends, findings.audit
    span = _span([point.period for point in everything.points])
    recent = everything.points[::-1][:TABLED_PERIODS]
    write_page(
        file,
        "monitor.html",
        __package__,
        title="Monitoring",
        findings=findings,
        history=findings.history,
        audit=audit,
        everything=everything,
        recent=recent,
        scanners=[(trend, {point.period: point for point in trend.points}) for trend in scanners],
        plotted_scanners=PLOTTED_SCANNERS,
        plots=_drift_plots([everything], span),
        scanner_plots=_drift_plots(scanners[:PLOTTED_SCANNERS], span) if scanners else {},
        accuracy_plots={label: _accuracy_plots(audit, label) for label in audit.overall} if audit else {},
        named=named,
        shown=shown,
    )
