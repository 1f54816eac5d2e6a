"""What the monitor has found: in words, and as a record for other programs."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd
from scipy.special import expit

from monai_siaug.monitor.audit import AUROC, Audit, Figures
from monai_siaug.monitor.history import History
from monai_siaug.monitor.trends import Point, Trend, current_periods
from monai_siaug.stats import drift
from monai_siaug.stats.metrics import number

FORMAT = 1
AUDITED = "Audited cases"
FAMILIES = {"score_drift": (drift.SCORE,), "embedding_drift": (drift.PATTERN, *drift.PICTURE_SIGNALS)}


class Change(NamedTuple):
    period: pd.Period
    where: str
    what: str
    before: str
    now: str

    def __str__(self) -> str:
        return f"{named(self.period)}, {self.where}: {self.what} went from {self.before} to {self.now}."


def named(period: pd.Period) -> str:
    """2024-01 for a month, and its Monday for a week."""
    return str(period) if period.freqstr == "M" else str(period.start_time.date())


def shown(signal: str, value: float) -> str:
    if signal.startswith(drift.SCORE):
        return f"{expit(value):.1%}"
    return (
        f"{value:.0%}"
        if signal in drift.SHARES
        else f"{value:z.0f}"
        if signal == drift.AGE
        else f"{value:z.2f}"
    )


@dataclass(frozen=True)
class Findings:
    history: History
    trends: list[Trend]
    audit: Audit | None
    today: date

    @cached_property
    def changes(self) -> list[Change]:
        """Of all periods, the latest first."""
        found = [
            Change(
                point.period,
                trend.name,
                name,
                *(shown(name, each) for each in point.shifts[name][:2]),
            )
            for trend in self.trends
            for point in trend.points
            for name in point.changes
        ]
        if audit := self.audit:
            for period, figures in audit.by_period.items():
                for label, name in audit.falls(period):
                    what = f"{'AUROC' if name == AUROC else name} for {label}"
                    values = (f"{each[label][name].value:.2f}" for each in (audit.test, figures))
                    found.append(Change(period, AUDITED, what, *values))
        return sorted(found, key=lambda change: change.period, reverse=True)

    @cached_property
    def current(self) -> list[pd.Period]:
        return current_periods(self.trends[0], self.today)

    @cached_property
    def alarms(self) -> list[Change]:
        """An audit comes late, so its latest period counts however old it is."""
        audited = (
            [period for period, figures in self.audit.by_period.items() if figures] if self.audit else []
        )
        return [
            change
            for change in self.changes
            if change.period in (audited[-1:] if change.where == AUDITED else self.current)
        ]

    @property
    def headline(self) -> str:
        by = self.history.by
        periods = sorted({change.period for change in self.alarms}) or self.current
        when = " and ".join(f"the {by} of {named(period)}" for period in periods)
        if self.alarms:
            return f"Alarm: something changed in {when}."
        if self.current:
            return f"No alarm in {when}."
        return f"Nothing was tested yet: that takes a reference, and {drift.FEWEST_IMAGES} images in a {by}."

    def record(self) -> dict[str, Any]:
        everything, *scanners = self.trends
        return {
            "format": FORMAT,
            "model": self.history.model,
            "made": str(self.today),
            "by": self.history.by,
            "alarm": bool(self.alarms),
            "alarms": [change._asdict() | {"period": named(change.period)} for change in self.alarms],
            "notes": self.history.notes,
            **_trend(everything, in_full=True),
            "scanners": {trend.name: _trend(trend) for trend in scanners},
            "audit": self.audit and _audit(self.audit),
        }


def _trend(trend: Trend, in_full: bool = False) -> dict[str, Any]:
    return {
        "reference": f"own images until {named(trend.own_until)}" if trend.own_until else "model",
        "reference_means": {name: number(baseline.mean) for name, baseline in trend.reference.items()},
        "periods": [
            _point(point, list(point.shifts) if in_full else point.changes) for point in trend.points
        ],
    }


def _point(point: Point, signals: list[str]) -> dict[str, Any]:
    furthest = {name: point.furthest(*prefixes) for name, prefixes in FAMILIES.items()}
    return {
        "period": named(point.period),
        "scored": point.scored,
        "unfamiliar": point.unfamiliar,
        "failed": point.failed,
        "tested": bool(point.shifts),
        "alarm": bool(point.changes),
        "changes": point.changes,
        **{name: z and number(z) for name, z in furthest.items()},
        "limit": number(point.limit),
        "signals": {
            name: {"mean": number(point.shifts[name].mean), "z": number(point.shifts[name].z)}
            for name in signals
        },
    }


def _audit(audit: Audit) -> dict[str, Any]:
    def plain(figures: Figures) -> dict[str, Any]:
        return {
            label: {
                name: dict(zip(each._fields, map(number, each), strict=True)) for name, each in row.items()
            }
            for label, row in figures.items()
        }

    return {
        "reference": "mined from reports" if audit.mined else "labels",
        "notes": audit.notes,
        "test": plain(audit.test),
        "overall": plain(audit.overall),
        "periods": [
            {
                "period": named(period),
                "first_period": named(audit.cases[period].min()),
                "cases": len(audit.cases[period]),
                "alarm": bool(audit.falls(period)),
                "labels": plain(figures),
            }
            for period, figures in audit.by_period.items()
        ],
    }
