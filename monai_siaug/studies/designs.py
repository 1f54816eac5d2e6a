"""The paper's studies, each as rows: what to call the row, which cell it measures, and where."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from monai_siaug.params import Params
from monai_siaug.splits.cohort import external_sites, load_cohort
from monai_siaug.studies.cells import Cell

IDENTITY = "identity"
GRID_VIEWS: dict[str, Any] = {"branches": "one", "crop_area": (0.2, 1.0), "distortion": 0.5}


@dataclass(frozen=True)
class Row:
    names: dict[str, Any]
    cell: Cell
    tested_on: str | None = None
    labels: list[str] | None = None  # None for all that the model and the site share


def pretrained(params: Params, method: str = "simsiam", short: bool = False, **views: Any) -> Cell:
    """The paper's short runs pretrain for 50 epochs of 100 and probe for 40 of 90."""
    changes: dict[str, Any] = {"pretrain": {"views": views, "probes": 0}}
    if short:
        changes["pretrain"]["epochs"] = max(1, params.pretrain.epochs // 2)
        changes["probe"] = {"epochs": max(1, params.probe.epochs * 4 // 9)}
    return Cell("pretrain", method, params.changed(**changes))


def strategies(
    params: Params, encoder: Cell | None, site: str | None = None, share: float = 1.0
) -> dict[str, Cell]:
    """Probe and fine-tune of an encoder, or without one the supervised baselines."""
    params = params.changed(
        finetune={"epochs": params.studies.site_epochs.get(site or "", params.finetune.epochs)}
    )
    if encoder is None:
        return {
            f"supervised, {start}": Cell("finetune", start, params, site, share)
            for start in params.studies.baselines
        }
    # A fine-tune may inherit the probe's head, so the probe must not see more labels than it does.
    probe = encoder if (site, share) == (None, 1.0) else Cell("probe", encoder, params, site, share)
    return {"probe": probe, "fine-tune": Cell("finetune", probe, params, site, share)}


def grid(params: Params) -> Iterator[Row]:
    pairs = product(params.studies.augmentations, repeat=2)
    for chain in [[], *(list(dict.fromkeys(pair)) for pair in pairs)]:
        first, second = [*chain, IDENTITY, IDENTITY][:2]
        yield Row(
            {"first": first, "second": second},
            pretrained(params, short=True, augmentations=chain, **GRID_VIEWS),
        )


def sweep(params: Params) -> Iterator[Row]:
    lists, t_theta = params.studies, ["crop", "distort"]
    choices: list[dict[str, Any]] = [
        {"augmentations": t_theta, "branches": branches, "crop_area": area, "distortion": strength}
        for branches, area, strength in product(("one", "both"), lists.crop_areas, lists.distortions)
    ]
    choices += [{"augmentations": [*t_theta, third]} for third in lists.third]
    for choice in [*choices, {"augmentations": ["randaugment"]}]:
        cell = pretrained(params, short=True, **choice)
        views = cell.settings.pretrain.views
        names = {"augmentations": " + ".join(views.augmentations), "branches": views.branches}
        yield Row(names | {"crop": "{:g} to {:g}".format(*views.crop_area), "lambda": views.distortion}, cell)


def baselines(params: Params) -> Iterator[Row]:
    untrained = {f"probe, {params.pretrain.start} weights": Cell("probe", params.pretrain.start, params)}
    for name, cell in (untrained | strategies(params, pretrained(params)) | strategies(params, None)).items():
        yield Row({"strategy": name}, cell)


def transfer(params: Params) -> Iterator[Row]:
    """Every strategy, trained at each site and tested at each. Testing elsewhere is zero-shot."""
    encoders = {"t_theta": pretrained(params), "none": None} | {
        " + ".join(pair): pretrained(params, short=True, augmentations=list(pair), **GRID_VIEWS)
        for pair in params.studies.transfer_pairs
    }
    sites, home = [None, *external_sites()], params.data.named("train")[0]
    known = {site: load_cohort("test", site).labels for site in sites}
    for tested_on, trained_on, (pretraining, encoder) in product(sites, sites, encoders.items()):
        shared = [label for label in known[tested_on] if label in known[trained_on]]
        seen = [label for label in shared if label in known[None]]
        findings = {"seen": seen, "unseen": [label for label in shared if label not in seen]}
        if tested_on is None and trained_on is None:
            # Forgetting is the fall from these rows to the same findings after training at the other site.
            findings |= {
                f"shared with {site}": [name for name in seen if name in known[site]] for site in sites[1:]
            }
        for (strategy, cell), (kind, labels) in product(
            strategies(params, encoder, trained_on).items(), findings.items()
        ):
            names = {"tested on": tested_on or home, "trained on": trained_on or home, "findings": kind}
            if labels:
                yield Row(names | {"pretraining": pretraining, "strategy": strategy}, cell, tested_on, labels)


def efficiency(params: Params) -> Iterator[Row]:
    for share, encoder in product(params.studies.label_shares, (pretrained(params), None)):
        for strategy, cell in strategies(params, encoder, share=share).items():
            yield from _at_every_site(params, Row({"strategy": strategy, "labels used": share}, cell))


def methods(params: Params) -> Iterator[Row]:
    for name, cell in (
        {method: pretrained(params, method) for method in params.studies.methods} | strategies(params, None)
    ).items():
        yield from _at_every_site(params, Row({"method": name}, cell))


def _at_every_site(params: Params, row: Row) -> Iterator[Row]:
    for site in [None, *external_sites()]:
        yield replace(
            row, names={"tested on": site or params.data.named("train")[0], **row.names}, tested_on=site
        )


DESIGNS: dict[str, tuple[Callable[[Params], Iterator[Row]], str]] = {
    "grid": (grid, "Pairs of augmentations (Figure 2, Tables 8 to 11)"),
    "sweep": (sweep, "Crop, distortion, branches and third augmentations (section 4.1)"),
    "baselines": (baselines, "Against supervised baselines (Table 1)"),
    "transfer": (transfer, "Other sites, unseen findings and forgetting (Tables 2, 3, 7, 12 to 16, 18)"),
    "efficiency": (efficiency, "Label efficiency (Table 4)"),
    "methods": (methods, "Pretraining methods (Table 17)"),
}
