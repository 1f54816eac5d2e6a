"""What one run did, for the log and for the exit code."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from monai_siaug.deployed.ledger import Result
from siaug_serving.inputs import Listing
from siaug_serving.model import Model
from siaug_serving.outcome import Status

FAILURES_SHOWN = 10
SOME_FAILED, COULD_NOT_RUN, MODEL_UNCONFIRMED, UNDELIVERED = 1, 2, 4, 5  # 3 is the monitor's alarm


@dataclass
class Summary:
    output: Path
    model: Model
    listing: Listing
    by_study: bool = False
    counts: Counter[str] = field(default_factory=Counter)  # of this run's files, by status
    positives: Counter[str] = field(default_factory=Counter)  # of those that are ok, by label
    unchanged: int = 0
    known_failures: int = 0  # among the unchanged files; an earlier run raised the alarm
    failures: list[str] = field(default_factory=list)  # the first few
    without_study: int = 0
    remarks: list[str] = field(default_factory=list)
    delivered: Counter[str] = field(default_factory=Counter)  # by destination
    undelivered: list[str] = field(default_factory=list)  # why, for each destination
    seconds: float = 0

    def count(self, result: Result) -> None:
        self.counts[result.status] += 1
        verdicts = zip(self.model.info.labels, result.verdicts, strict=False)
        self.positives.update(label for label, verdict in verdicts if verdict == "1")
        self.without_study += result.status != Status.SKIPPED and not result.study_instance_uid
        if result.status == Status.FAILED and len(self.failures) < FAILURES_SHOWN:
            self.failures.append(f"{result.path}: {result.message}")

    @property
    def exit_code(self) -> int:
        troubles = {
            COULD_NOT_RUN: self.listing.empty_folders,
            UNDELIVERED: self.undelivered,
            MODEL_UNCONFIRMED: self.model.warning,
            SOME_FAILED: self.counts[Status.FAILED] or self.listing.unreadable_folders,
        }
        return next((code for code, present in troubles.items() if present), 0)

    def __str__(self) -> str:
        done = self.counts.total()
        by_status = ", ".join(f"{self.counts[status]:,} {status}" for status in Status)
        speed = f" ({done / self.seconds:,.1f} files/s)" if done else ""
        earlier = f", of which {self.known_failures:,} failed before" if self.known_failures else ""
        name = f"{self.model.version} {self.model.identity}".strip()
        device = "CUDA" if self.model.on_gpu else "CPU"
        lines = [
            f"Model {name} ({self.model.info.precision}, {device}). For research only.",
            f"{done:,} new or changed in {self.seconds:.1f} s{speed}: {by_status}.",
            f"{self.unchanged:,} unchanged{earlier}. Scores are in {self.output}",
            *self._rates(),
        ]
        lines += [f"Delivered {what}: {count:,}" for what, count in self.delivered.items()]
        if self.by_study and self.without_study:
            lines.append(f"Files that name no study, and so are in the scores alone: {self.without_study:,}")
        if self.listing.walk.hidden_folders:
            lines.append(f"Hidden or system folders not entered: {self.listing.walk.hidden_folders:,}")
        lines += [f"Failed: {failure}" for failure in self.failures]
        if more := self.counts[Status.FAILED] - len(self.failures):
            lines.append(f"... and {more:,} more, which the output lists.")
        lines += [f"Cannot read the folder {folder}" for folder in self.listing.unreadable_folders]
        lines += [f"Found no files in {folder}. Is it mounted?" for folder in self.listing.empty_folders]
        lines += filter(None, [self.model.warning, *self.remarks, *self.undelivered[:FAILURES_SHOWN]])
        return "\n".join(map(_harmless, lines))

    def _rates(self) -> list[str]:
        if not self.counts[Status.OK]:
            return []
        width = max(map(len, [*self.model.info.labels, "Positive"]))
        lines = [f"{'Positive':<{width}}  {'this run':>10}  {'validation':>10}"]
        for label in self.model.info.labels:
            has_verdicts = self.model.info.thresholds.get(label) is not None
            now = self.positives[label] / self.counts[Status.OK] if has_verdicts else None
            rates = [
                "-" if rate is None else f"{rate:.1%}"
                for rate in (now, self.model.info.positive_rates.get(label))
            ]
            lines.append(f"{label:<{width}}  {rates[0]:>10}  {rates[1]:>10}")
        return lines


def _harmless(line: str) -> str:
    """File names can hold line breaks and terminal control codes."""
    return "".join(letter if letter.isprintable() else "?" for letter in line)
