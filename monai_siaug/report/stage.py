"""The report stage: the exported file's evidence on validation, test and every external site."""

from typing import Any

from monai_siaug import paths
from monai_siaug.deployed.model_file import OnnxModel
from monai_siaug.errors import SiaugError
from monai_siaug.params import Params
from monai_siaug.report import verdict
from monai_siaug.report.evidence import Evidence, gather
from monai_siaug.report.plots import history_plots
from monai_siaug.report.records import record, write_metrics, write_plot_tables
from monai_siaug.report.report_page import Story, write_report
from monai_siaug.report.scoring import score
from monai_siaug.selection.predictions import load_predictions, part_name
from monai_siaug.splits.cohort import Cohort, external_sites, load_cohort
from monai_siaug.storage.json_file import read_json

PHANTOMS = (
    "These images are drawn phantoms, not X-rays. The scores show that the machinery works, "
    "and nothing about real patients."
)


def _remarks(
    params: Params,
    test: Evidence,
    external: dict[str, Evidence],
    comparison: dict[str, Any],
    cohort: dict[str, Any],
) -> list[verdict.Remark]:
    sites = [verdict.at_other_site(site, evidence) for site, evidence in external.items()]
    unequal_start = params.pretrain.start == "imagenet" and params.finetune.baselines == ["scratch"]
    return [
        *verdict.against_baseline(test, comparison["winner"], comparison["baseline"]),
        *([verdict.UNEQUAL_START] if unequal_start else []),
        *(
            sites
            or [verdict.Remark("caution", "No other site was tested. Scores often fall at another hospital.")]
        ),
        *(
            verdict.without_patient_ids(name, trained_on=source["role"] == "train")
            for name, source in cohort["sets"].items()
            if source["role"] != "pretrain" and not cohort["patient_ids"][name]
        ),
        *verdict.weak_spots(test),
        verdict.unfamiliar(
            {"in test": test} | {f"at {site}": evidence for site, evidence in external.items()}
        ),
    ]


def report(params: Params) -> None:
    comparison, cohort = read_json(paths.COMPARISON), read_json(paths.COHORT)
    model = OnnxModel(paths.CLASSIFIER)
    winner, baseline = comparison["winner"], comparison["baseline"]
    if (model.info.candidate, model.info.labels) != (winner, load_cohort("validation").labels):
        raise SiaugError(f"{paths.CLASSIFIER} is not the winner, {winner}. Run `dvc repro` to export it.")

    def evidence(title: str, images: Cohort, part: str) -> Evidence:
        rival = None if baseline in (None, winner) else load_predictions(baseline, part, images.fingerprint())
        return gather(title, score(model, images, title), params.evaluate.resamples, rival)

    validation = evidence("Validation", load_cohort("validation"), "validation")
    test = evidence("Internal test set", load_cohort("test"), "test")
    external = {
        site: evidence(f"External: {site}", load_cohort("all", site), part_name("all", site))
        for site in external_sites()
    }

    story = Story(
        title="Validation report",
        banner=PHANTOMS if params.data.phantoms else "",
        headline=verdict.headline(test, "held-out phantoms" if params.data.phantoms else "held-out patients"),
        remarks=_remarks(params, test, external, comparison, cohort),
        resamples=params.evaluate.resamples,
        sources=cohort["sets"],
        pool=cohort["pool"]["images"],
        parts=cohort["sets"][params.data.named("train")[0]]["parts"],
        comparison=comparison,
        history=history_plots(
            [paths.ENCODERS / method for method in params.pretrain.methods],
            [paths.candidate(candidate) for candidate in comparison["candidates"]],
        ),
    )
    write_report(paths.REPORT, model, [test, *external.values()], story)
    write_plot_tables(paths.REPORTS, test)
    records = {
        "validation": record(validation),
        "test": record(test),
        "external": {site: record(evidence) for site, evidence in external.items()},
    }
    write_metrics(paths.METRICS, model, records)
    print(verdict.in_brief(story.headline, test, paths.REPORT))
