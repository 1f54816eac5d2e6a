"""What one run did, for the log and for the exit code."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from monai_siaug.deployed.model_file import ModelInfo
from siaug_serving.inputs import printable
from siaug_serving.outcome import Outcome, Status

FAILURES_SHOWN = 10


@dataclass
class Summary:
    output: Path
    model_identity: str
    info: ModelInfo
    device: str
    counts: Counter[str] = field(default_factory=Counter)  # of this run's files, by status
    positives: Counter[str] = field(default_factory=Counter)  # of those that are ok, by label
    unchanged: int = 0
    known_failures: int = 0  # among the unchanged files; an earlier run raised the alarm
    failures: list[str] = field(default_factory=list)  # the first few
    empty_folders: list[str] = field(default_factory=list)
    unreadable_folders: list[str] = field(default_factory=list)
    hidden_folders: int = 0
    seconds: float = 0

    def count(self, path: str, outcome: Outcome) -> None:
        self.counts[outcome.status] += 1
        self.positives.update(label for label, positive in outcome.positive.items() if positive)
        if outcome.status is Status.FAILED and len(self.failures) < FAILURES_SHOWN:
            self.failures.append(f"{printable(path)}: {outcome.message}")

    @property
    def exit_code(self) -> int:
        if self.empty_folders:
            return 2
        return 1 if self.counts[Status.FAILED] or self.unreadable_folders else 0

    def __str__(self) -> str:
        done = self.counts.total()
        by_status = ", ".join(f"{self.counts[status]:,} {status}" for status in Status)
        speed = f" ({done / self.seconds:,.1f} files/s)" if done else ""
        earlier = f", of which {self.known_failures:,} failed before" if self.known_failures else ""
        lines = [
            f"Model {self.model_identity} ({self.info.precision}, {self.device}). For research only.",
            f"{done:,} new or changed in {self.seconds:.1f} s{speed}: {by_status}.",
            f"{self.unchanged:,} unchanged{earlier}. Scores are in {self.output}",
            *self._rates(),
        ]
        if self.hidden_folders:
            lines.append(f"Hidden or system folders not entered: {self.hidden_folders:,}")
        lines += [f"Failed: {failure}" for failure in self.failures]
        if more := self.counts[Status.FAILED] - len(self.failures):
            lines.append(f"... and {more:,} more, which the output lists.")
        lines += [f"Cannot read the folder {folder}" for folder in self.unreadable_folders]
        lines += [f"Found no files in {folder}. Is it mounted?" for folder in self.empty_folders]
        return "\n".join(map(_harmless, lines))

    def _rates(self) -> list[str]:
        if not self.counts[Status.OK]:
            return []
        width = max(map(len, [*self.info.labels, "Positive"]))
        lines = [f"{'Positive':<{width}}  {'this run':>10}  {'validation':>10}"]
        for label in self.info.labels:
            has_verdicts = self.info.thresholds.get(label) is not None
            now = self.positives[label] / self.counts[Status.OK] if has_verdicts else None
            rates = [
                "-" if rate is None else f"{rate:.1%}" for rate in (now, self.info.positive_rates.get(label))
            ]
            lines.append(f"{label:<{width}}  {rates[0]:>10}  {rates[1]:>10}")
        return lines


def _harmless(line: str) -> str:
    """File names can hold line breaks and terminal control codes."""
    return "".join(letter if letter.isprintable() else "?" for letter in line)
