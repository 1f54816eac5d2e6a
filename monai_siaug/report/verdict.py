"""What the figures say, in plain words. Every claim rests on an interval, never on a bare value."""

from bisect import bisect_right
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.params.candidates import ENSEMBLE
from monai_siaug.report.evidence import Evidence
from monai_siaug.report.exposure import Known
from monai_siaug.stats.intervals import Interval
from monai_siaug.stats.metrics import CHANCE, MIN_PATIENTS

MINED = "against labels mined from reports"
GRADE_EDGES = [0.7, 0.8, 0.9]
GRADES = ["weakly", "moderately well", "well", "very well"]
NOTABLE_GAP = 0.02  # a subgroup's shortfall below this is not worth a reader's first minute
MANY_UNFAMILIAR = 0.05  # the limit is set so that about 1% of ordinary images pass it
_MEANS = {
    "distil": "distilling the candidates",
    "frozen": "frozen features",
    ENSEMBLE: "combining the candidates",
}


class Remark(NamedTuple):
    tone: Literal["good", "plain", "caution"]
    text: str


MINED_BANNER = (
    "No radiologist has labelled these images. Every figure is measured against labels mined from reports, "
    "or taken from another labeller, and inherits their mistakes."
)
UNEQUAL_START = Remark(
    "caution",
    "Pretraining began from ImageNet weights and the baseline did not, so any gain may be ImageNet's.",
)


def spelt(figure: Interval, sign: str = "") -> str:
    return f"{figure.value:{sign}.3f} ({figure.low:{sign}.3f} to {figure.high:{sign}.3f})"


def _grade(auroc: Interval) -> str:
    if auroc.high < CHANCE:
        return "ranks findings the wrong way round"
    if auroc.low <= CHANCE:
        return "is not shown to beat chance"
    low, high = (GRADES[bisect_right(GRADE_EDGES, end)] for end in (auroc.low, auroc.high))
    return f"detects findings {low if low == high else f'{low} to {high}'}"


def headline(evidence: Evidence, whom: str) -> str:
    if "macro_auroc" not in evidence.figures:
        return f"There are too few cases to judge the model on {whom}."
    mined = f" and {MINED}" * evidence.mined
    return f"On {whom}{mined}, the model {_grade(evidence.figures['macro_auroc'])}."


def in_brief(headline: str, evidence: Evidence, page: Path) -> str:
    auroc = evidence.figures.get("macro_auroc")
    return f"{headline}{f' Macro AUROC {spelt(auroc)}.' if auroc else ''}\nThe evidence is in {page}"


def without_patient_ids(name: str, *, trained_on: bool) -> Remark:
    leak = "one patient may be in both training and test, which flatters the scores, and " * trained_on
    return Remark("caution", f"{name} lacks patient ids: {leak}the intervals may be too narrow.")


def against_baseline(
    test: Evidence, winner: str, baseline: str | None, recipe: str, same_encoder: bool = True
) -> list[Remark]:
    """`recipe` is the winner's. Only a probe or a fine-tune of the baseline's encoder tests pretraining."""
    if baseline is None:
        return [Remark("caution", "No supervised baseline was trained, so there is nothing to compare with.")]
    if baseline == winner:
        text = f"The supervised {baseline} won on validation and is this model."
        text = "Pretraining did not help. " * same_encoder + text
        return [Remark("plain", text)]
    if (lead := test.figures.get("macro_auroc_over_baseline")) is None:
        return []
    detail = f"{spelt(lead, '+')} macro AUROC against the supervised {baseline}."
    means = _MEANS.get(recipe, "pretraining" if same_encoder else "pretraining another encoder")
    if lead.low > 0:
        return [Remark("good", f"{means.capitalize()} helped: {detail}")]
    if lead.high < 0:
        return [Remark("caution", f"The baseline lost on validation but does better on test: {detail}")]
    return [Remark("plain", f"No clear gain from {means}: {detail}")]


def at_other_site(site: str, evidence: Evidence) -> Remark:
    if not evidence.findings:
        return Remark("caution", f"{site} shares no label with the model. labels.rename can match them.")
    if (auroc := evidence.figures.get("macro_auroc")) is None:
        return Remark("caution", f"{site} has too few cases to judge the model there.")
    judged = f"{len(evidence.judged)} shared label{'s' * (len(evidence.judged) > 1)}"
    text = f"At {site}, another site, it {_grade(auroc)}: macro AUROC {spelt(auroc)} on {judged}"
    text += f", {MINED}." if evidence.mined else "."
    return Remark(
        "good" if auroc.low >= GRADE_EDGES[1] else "plain" if auroc.low >= GRADE_EDGES[0] else "caution", text
    )


def unfamiliar(sets: dict[str, Evidence]) -> Remark:
    counts = "; ".join(f"{found.unfamiliar:,} of {found.images:,} {where}" for where, found in sets.items())
    many = any(found.unfamiliar > MANY_UNFAMILIAR * found.images for found in sets.values())
    return Remark(
        "caution" if many else "plain",
        f"Images that it would give no verdict, as unfamiliar or faulty: {counts}.",
    )


def against_other_product(evidence: Evidence) -> list[Remark]:
    if (lead := evidence.figures.get("macro_auroc_over_other_product")) is None:
        return []
    theirs = spelt(evidence.figures["macro_auroc_of_other_product"])
    outcome = "better than" if lead.low > 0 else "worse than" if lead.high < 0 else "not shown to differ from"
    text = f"The model is {outcome} the other product: {spelt(lead, '+')} macro AUROC against its {theirs}."
    return [Remark("good" if lead.low > 0 else "caution" if lead.high < 0 else "plain", text)]


def overlap(where: str, known: Known, patients: pd.Series) -> Remark:
    """`known` is of the images before any was left out."""
    text = f"The model has seen none of the patients {where}."
    if known.rows.any():
        text = (
            f"{known.rows.sum():,} images of {patients[known.rows].nunique():,} patients overlap with "
            f"what the model was trained or chosen on ({known.by_picture.sum():,} by picture, "
            f"{known.by_id.sum():,} by patient id alone), and are left out {where}."
        )
    if known.doubt:
        unchecked = f"Overlap with the model's own patients cannot be checked {where}: {known.doubt}."
        text = f"{unchecked} At least {text}" if known.rows.any() else unchecked
    return Remark("caution" if known.doubt or known.rows.any() else "good", text)


def weak_spots(evidence: Evidence, info: ModelInfo) -> list[Remark]:
    judged = [evidence.findings[column] for column in evidence.judged]
    lists = {
        "Not shown to beat chance": [each.label for each in judged if each.figures["auroc"].low <= CHANCE],
        f"Too few cases to judge (under {MIN_PATIENTS} patients with or without)": [
            each.label for each in evidence.findings if not each.figures
        ],
        "No verdicts": [
            f"{each.label} ({info.no_verdict.get(each.label, 'too few validation cases')})"
            for each in evidence.findings
            if each.threshold is None
        ],
        "Worse than overall in": [
            f"{each.attribute.lower()} {each.group} ({gap.value:+.3f})"
            for each in evidence.subgroups
            if (gap := each.figures.get("difference")) and gap.high < 0 and gap.value <= -NOTABLE_GAP
        ],
    }
    return [Remark("caution", f"{what}: {', '.join(which)}.") for what, which in lists.items() if which]
