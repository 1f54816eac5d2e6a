"""The split stage: from the store and the labels to the files that training reads."""

import json

import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.scan import labels_to_learn, scanned_tables
from monai_siaug.ingest.stage import outcomes
from monai_siaug.ingest.store import INDEX, Store
from monai_siaug.labels.names import LABEL, label_columns, label_names
from monai_siaug.labels.spelling import Speller
from monai_siaug.params import Params
from monai_siaug.splits import manifest
from monai_siaug.splits.contact_sheet import draw_contact_sheet
from monai_siaug.splits.joining import exclusions, join_labels
from monai_siaug.splits.partition import PARTS, assign_parts, balance, choose_pool, shares_patient, withdraw
from monai_siaug.splits.sampling import in_fraction
from monai_siaug.splits.secret import Secret
from monai_siaug.splits.split_file import DESCRIPTION, write_split
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.locking import sole_writer
from monai_siaug.storage.parquet import read_parquet

MANIFEST = paths.DATA / "manifest.csv"
CONTACT_SHEET = paths.DATA / "contact-sheet.png"


def split(params: Params) -> None:
    with sole_writer(paths.SPLITS):
        Secret.of_workspace()
        sets, orphans = _joined_sets(params)
        [training], extra, external = (
            sorted(params.data.named(role)) for role in ("train", "pretrain", "external")
        )
        images = sets[training]
        for name in external:
            seen = shares_patient(sets[name], images[images.part != ""])
            withdraw(sets[name], seen, "its patient is in the training set")
        choose_pool(images, [sets[name] for name in extra], [sets[name] for name in external])
        _thin(images, params)
        manifest.write_manifest(sets, orphans, MANIFEST)
        for name in [training, *external]:
            _check_parts(name, sets[name], orphans[name], every_part=name == training)
        pool = pd.concat([each.loc[each.pool, DESCRIPTION[:6]] for each in sets.values()])
        _write_splits(pool, images, {name: sets[name] for name in external})
        draw_contact_sheet(sets, Store(paths.STORE), CONTACT_SHEET)

        facts = {
            name: manifest.describe(params.data.sets[name].role, sets[name], orphans[name]) for name in sets
        }
        identified = {name: not each["without_patient_id"] for name, each in facts.items()}
        cohort = {"format": 1, "sets": facts, "pool": {"images": len(pool)}, "patient_ids": identified}
        with replacing(paths.COHORT) as scratch:
            scratch.write_text(json.dumps(cohort, indent=2) + "\n")
    for name in sets:
        manifest.show(name, facts[name])
    print(f"{len(pool):,} images to pretrain on. {MANIFEST} says what became of each file.")
    print(f"Look at {CONTACT_SHEET}: bones should be white, and every chest upright.")


def _joined_sets(params: Params) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    files = outcomes(read_parquet(paths.LISTING)[0], read_parquet(paths.STORE / INDEX)[0])
    learnt = labels_to_learn(params.data.named("train")[0], params.labels)
    spell = Speller(params.labels.model_copy(update={"rename": {}}), learnt)
    sets, orphans = {}, {}
    for name, entry in sorted(params.data.sets.items()):
        [table], own = scanned_tables(name), files[files["set"] == name]
        if own.empty:
            raise SiaugError(f"The set '{name}' has not been scanned yet. Run `dvc repro`.")
        table.rows = table.rows.rename(columns={LABEL + n: LABEL + spell(n) for n in label_names(table.rows)})
        if entry.role == "train":
            details = table.rows.columns.drop(label_columns(table.rows))
            table.rows = table.rows[[*details, *(LABEL + label for label in learnt)]]
        images, orphans[name] = join_labels(own, [table], params.labels)
        assign_parts(images, params.split, draw=entry.role != "pretrain")
        if entry.balanced:
            balance(images, name, params.split.seed)
        if entry.role == "pretrain":
            images["part"] = ""
        elif entry.role == "external":
            withdraw(images, ~images.labelled, "no label")
        sets[name] = images
    return sets, orphans


def _thin(images: pd.DataFrame, params: Params) -> None:
    """Images that lose their labels to `label_fraction` stay in the pool."""
    train = images[images.part == "train"]
    if len(train):
        targets = train[label_columns(train)].to_numpy()
        kept = in_fraction(train.patient, targets, params.split.label_fraction, params.split.seed)
        images.loc[train.index[~kept], "part"] = ""


def _check_parts(name: str, images: pd.DataFrame, orphans: pd.DataFrame, every_part: bool) -> None:
    empty = [part for part in PARTS if not (images.part == part).any()]
    if empty == PARTS or (empty and every_part):
        used = images[images.part != ""]
        left_out = "".join(
            f"\n  {reason}: {count:,}" for reason, count in exclusions(images, orphans).items()
        )
        raise SiaugError(
            f"'{name}' has nothing for {' or '.join(empty)}: it has {len(used):,} usable labelled images of "
            f"{used.patient.nunique():,} patients. Label more patients, or give the table a split column. "
            f"{MANIFEST} lists every file.{left_out}"
        )


def _write_splits(pool: pd.DataFrame, training: pd.DataFrame, external: dict[str, pd.DataFrame]) -> None:
    write_split(pool, paths.SPLITS / "pool.parquet")
    for part in PARTS:
        write_split(training[training.part == part], paths.SPLITS / f"{part}.parquet")
    folder = paths.SPLITS / "external"
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.parquet"):
        if stale.stem not in external:
            stale.unlink()
    for name, images in external.items():
        write_split(images[images.part != ""], folder / f"{name}.parquet", with_parts=True)
