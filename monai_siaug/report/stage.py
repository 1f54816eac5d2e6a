"""The report stage: the exported file's evidence on validation, test and every external site."""

from typing import Any

import numpy as np

from monai_siaug import paths
from monai_siaug.deployed.model_file import ModelInfo, OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.params import Params
from monai_siaug.report import verdict
from monai_siaug.report.evidence import Evidence, Rival, gather
from monai_siaug.report.exposure import Exposure
from monai_siaug.report.mistakes import files_of, write_mistakes
from monai_siaug.report.plots import history_plots
from monai_siaug.report.provenance import provenance, registered_as
from monai_siaug.report.records import record, write_metrics, write_plot_tables
from monai_siaug.report.report_page import Story, write_report
from monai_siaug.report.scoring import score
from monai_siaug.selection.predictions import load_predictions, part_name
from monai_siaug.splits.cohort import Part, external_sites, load_cohort
from monai_siaug.storage.json_file import read_json

PHANTOMS = (
    "These images are drawn phantoms, not X-rays. The scores show that the machinery works, "
    "and nothing about real patients."
)


def tests_pretraining(params: Params, winner: str, baseline: str | None) -> bool:
    """Whether the baseline has the winner's encoder or, if it is the winner, that of any pretraining."""
    encoders = {each.name: each.encoder for each in params.candidates()}
    rivals = [job.encoder for job in params.pretrainings()] if winner == baseline else [encoders.get(winner)]
    return baseline in encoders and encoders[baseline] in rivals


def _remarks(
    params: Params,
    info: ModelInfo,
    sets: tuple[Evidence, dict[str, Evidence]],
    comparison: dict[str, Any],
    cohort: dict[str, Any],
) -> list[verdict.Remark]:
    (test, external), winner, pretrained = sets, comparison["winner"], bool(params.pretrainings())
    recipe = {each.name: each.recipe for each in params.candidates()}.get(winner, winner)
    sites = [verdict.at_other_site(site, evidence) for site, evidence in external.items()]
    unequal_start = params.pretrain.start == "imagenet" and params.finetune.baselines == ["scratch"]
    baseline = comparison["baseline"]
    return [
        *verdict.against_baseline(
            test, winner, baseline, recipe, tests_pretraining(params, winner, baseline)
        ),
        *([verdict.UNEQUAL_START] if unequal_start and pretrained else []),
        *(
            sites
            or [verdict.Remark("caution", "No other site was tested. Scores often fall at another hospital.")]
        ),
        *(
            verdict.without_patient_ids(name, trained_on=source["role"] == "train")
            for name, source in cohort["sets"].items()
            if source["role"] != "pretrain" and not cohort["patient_ids"][name]
        ),
        *verdict.weak_spots(test, info),
        verdict.unfamiliar(
            {"in test": test} | {f"at {site}": evidence for site, evidence in external.items()}
        ),
    ]


def _pool(exposure: Exposure) -> str:
    pool = load_cohort("pool").table
    known = exposure.among(pool, or_chosen=False)
    return (
        f"The pool for pretraining now holds {len(pool):,} images of {pool.patient.nunique():,} patients. "
        f"By the model's own record, its network trained on {pool.patient[known.rows].nunique():,} of them"
        f"{known.doubt and f', but {known.doubt}'}."
    )


def report(params: Params) -> None:
    comparison, cohort = read_json(paths.COMPARISON), read_json(paths.COHORT)
    model = OnnxModel(paths.CLASSIFIER)
    winner, baseline = comparison["winner"], comparison["baseline"]
    if (model.info.candidate, model.info.labels) != (winner, load_cohort("validation").labels):
        raise SiaugError(f"{paths.CLASSIFIER} is not the winner, {winner}. Run `dvc repro` to export it.")
    exposure, overlaps, left_out = Exposure.of(model.info), [], {}

    def evidence(title: str, part: Part, site: str | None = None) -> Evidence:
        images = load_cohort(part, site)
        known = exposure.among(images.table, other_site=bool(site), or_chosen=part != "validation")
        if part == "test" or known.rows.any():
            where = f"at {site}" if site else f"in {part}"
            overlaps.append(verdict.overlap(where, known, images.table.patient))
        if len(images) and known.rows.all():
            raise SiaugError(f"{overlaps[-1].text} None remains. Pretrain anew, or hold out other patients.")
        fresh, rival = np.flatnonzero(~known.rows), None
        if baseline not in (None, winner):
            scores = load_predictions(baseline, part_name(part, site), images.fingerprint())
            rival = Rival("baseline", scores[fresh])
        left_out[title] = int(known.rows.sum())
        return gather(title, score(model, images.take(fresh), title), params.evaluate.resamples, rival)

    def counted(evidence: Evidence) -> dict[str, Any]:
        return record(evidence) | {"seen_and_left_out": left_out[evidence.title]}

    validation, test = evidence("Validation", "validation"), evidence("Internal test set", "test")
    external = {site: evidence(f"External: {site}", "all", site) for site in external_sites()}

    story = Story(
        title="Validation report",
        banners=[PHANTOMS] if params.data.phantoms else [],
        headline=verdict.headline(test, "held-out phantoms" if params.data.phantoms else "held-out patients"),
        remarks=[*_remarks(params, model.info, (test, external), comparison, cohort), *overlaps],
        resamples=params.evaluate.resamples,
        sources=cohort["sets"],
        provenance=provenance(model, registered_as(model)),
        pool=_pool(exposure),
        parts=cohort["sets"][params.data.named("train")[0]]["parts"],
        comparison=comparison,
        history=history_plots(
            [pretraining.folder for pretraining in params.pretrainings()],
            [paths.candidate(candidate) for candidate in comparison["candidates"]],
        ),
    )
    write_report(paths.REPORT, model, [test, *external.values()], story)
    write_plot_tables(paths.REPORTS, test)
    write_mistakes(paths.REPORTS, test, files_of(test.by_image.cohort, params.data.named("train")[0]))
    records = {
        "validation": counted(validation),
        "test": counted(test),
        "external": {site: counted(evidence) for site, evidence in external.items()},
    }
    write_metrics(paths.METRICS, model, records)
    cautions = [remark.text for remark in overlaps if remark.tone == "caution"]
    print(*cautions, verdict.in_brief(story.headline, test, paths.REPORT), sep="\n")
