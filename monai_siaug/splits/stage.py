"""The split stage: from the store and the labels to the files that training reads."""

import json
from dataclasses import replace

import pandas as pd

from monai_siaug import paths
from monai_siaug.errors import SiaugError
from monai_siaug.ingest.scan import Kind, labels_to_learn, scanned_tables
from monai_siaug.ingest.stage import outcomes
from monai_siaug.ingest.store import INDEX, Store
from monai_siaug.labels.label_table import LabelTable
from monai_siaug.labels.names import LABEL, label_columns, label_names
from monai_siaug.labels.spelling import Speller
from monai_siaug.params import Params
from monai_siaug.splits import manifest
from monai_siaug.splits.balance import balance
from monai_siaug.splits.contact_sheet import draw_contact_sheet, draw_left_out
from monai_siaug.splits.copies import exposures
from monai_siaug.splits.joining import exclusions, is_published, join_labels
from monai_siaug.splits.manifest import MANIFEST
from monai_siaug.splits.partition import PARTS, assign_parts, withdraw
from monai_siaug.splits.parts_record import NAMES, PARTS_FILE, PartsRecord
from monai_siaug.splits.pool import choose_pool, extend_pool, screen_pictures
from monai_siaug.splits.pseudonyms import add_pseudonyms
from monai_siaug.splits.secret import Secret
from monai_siaug.splits.split_file import write_split
from monai_siaug.splits.weak_labels import add_weak_labels, agreement, thin
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.locking import sole_writer
from monai_siaug.storage.parquet import read_parquet

CONTACT_SHEET = paths.DATA / "contact-sheet.png"
LEFT_OUT = paths.DATA / "left-out.png"


def split(params: Params) -> None:
    [training], extra, external = (
        sorted(params.data.named(role)) for role in ("train", "pretrain", "external")
    )
    with sole_writer(paths.SPLITS):
        record = PartsRecord.open(params.data.sets[training], params.split)
        secret = Secret.of_workspace(record.secret_id)
        files = outcomes(read_parquet(paths.LISTING)[0], read_parquet(paths.STORE / INDEX)[0])
        store = Store(paths.STORE, one_pass=True)
        files["exposure"] = exposures(files.digest, store)
        learnt = labels_to_learn(training, params.labels)
        sets, orphans = {}, {}
        for name in sorted(params.data.sets):
            own_record = record if name == training else PartsRecord()
            sets[name], orphans[name] = _assigned(name, files, params, learnt, secret, own_record)

        images, sites = sets[training], [sets[name] for name in external]
        choose_pool(images, sites, record, secret.id)
        extend_pool([sets[name] for name in extra], images, sites)
        refused = screen_pictures([sets[name] for name in [training, *extra]], store)
        draw_left_out(refused, store, LEFT_OUT)
        agreements = {name: agreement(sets[name]) for name in sets}
        thin(images, params.split)
        add_weak_labels(images)
        manifest.write_manifest(sets, orphans)
        for name in [training, *external]:
            _check_parts(name, sets[name], orphans[name], every_part=name == training)

        record.save()
        pool = _pool(
            [
                record.rows[record.rows.digest.isin(images.digest[images.pool])],
                *(sets[name][sets[name].pool] for name in extra),
            ]
        )
        _write_splits(pool, images, {name: sets[name] for name in external})
        draw_contact_sheet(sets, store, CONTACT_SHEET)
        facts = {
            name: manifest.describe(params.data.sets[name].role, sets[name], orphans[name]) | agreements[name]
            for name in sets
        }
        identified = {name: not each["without_patient_id"] for name, each in facts.items()}
        cohort = {"format": 1, "sets": facts, "pool": {"images": len(pool)}, "patient_ids": identified}
        with replacing(paths.COHORT) as scratch:
            scratch.write_text(json.dumps(cohort, indent=2) + "\n")
    for name in sets:
        manifest.show(name, facts[name])
    if record.carved:
        print("The table marks only train and test, so validation is drawn from the rows marked train.")
    print(f"{len(pool):,} images to pretrain on. {MANIFEST} says what became of each file.")
    print(f"Look at {CONTACT_SHEET}: bones should be white, and every chest upright.")
    if len(refused):
        print(f"The picture check kept {len(refused):,} pictures out of training. {LEFT_OUT} shows them.")


def _assigned(
    name: str, files: pd.DataFrame, params: Params, learnt: list[str], secret: Secret, record: PartsRecord
) -> tuple[pd.DataFrame, pd.DataFrame]:
    entry, own = params.data.sets[name], files[files["set"] == name]
    if own.empty:
        raise SiaugError(f"The set '{name}' has not been scanned yet. Run `dvc repro`.")
    spell = Speller(params.labels.model_copy(update={"rename": {}}), learnt)

    def tables(kind: Kind) -> list[LabelTable]:
        spelt = []
        for table in scanned_tables(name, kind):
            rows = table.rows.rename(columns={LABEL + n: LABEL + spell(n) for n in label_names(table.rows)})
            unwanted = [LABEL + n for n in label_names(rows) if entry.role == "train" and n not in learnt]
            spelt.append(replace(table, rows=rows.drop(columns=unwanted)))
        return spelt

    labels = tables("labels")
    images, orphans = join_labels(own, labels, [tables("weak_labels"), tables("reports")], params.labels)
    if entry.role == "train":
        images = images.reindex(
            columns=[*images.columns.drop(label_columns(images)), *(LABEL + n for n in learnt)]
        )
    images = add_pseudonyms(images, secret)
    assign_parts(images, entry, params.split, record, is_published(labels))
    if entry.balanced:
        balance(images, name, params.split.seed)
    if entry.role == "pretrain":
        images["split"] = ""
    elif entry.role == "external":
        withdraw(images, ~images.labelled, "no label")
    return images, orphans


def _pool(members: list[pd.DataFrame]) -> pd.DataFrame:
    """Without the details, which a label table could change."""
    pool = pd.concat([rows[["digest", *NAMES]] for rows in members], ignore_index=True)
    return pool.assign(sex="", age=float("nan"), view="", manufacturer="")


def _check_parts(name: str, images: pd.DataFrame, orphans: pd.DataFrame, every_part: bool) -> None:
    empty = [part for part in PARTS if not (images.split == part).any()]
    if empty == PARTS or (empty and every_part):
        used = images[images.split != ""]
        advice = "Label more patients (`siaug suggest` picks them), or mark some in a split column."
        if (used.marked == "train").any():
            advice += " Rows marked train stay in training: leave the cell empty to have a part drawn."
        if PARTS_FILE.exists():
            advice += f" Patients keep their earlier parts, unless you delete {PARTS_FILE}."
        left_out = "".join(
            f"\n  {reason}: {count:,}" for reason, count in exclusions(images, orphans).items()
        )
        raise SiaugError(
            f"'{name}' has nothing for {' or '.join(empty)}: it has {len(used):,} usable labelled images of "
            f"{used.patient.nunique():,} patients. {advice} {MANIFEST} lists every file.{left_out}"
        )


def _write_splits(pool: pd.DataFrame, training: pd.DataFrame, external: dict[str, pd.DataFrame]) -> None:
    write_split(pool, paths.SPLITS / "pool.parquet")
    for part in PARTS:
        write_split(training[training.split == part], paths.SPLITS / f"{part}.parquet")
    folder = paths.SPLITS / "external"
    folder.mkdir(exist_ok=True)
    for stale in folder.glob("*.parquet"):
        if stale.stem not in external:
            stale.unlink()
    for name, images in external.items():
        write_split(images[images.split != ""], folder / f"{name}.parquet", with_parts=True)
