"""A LabelTable on disk, and the cache that spares every run from reading all the reports again."""

import hashlib
from pathlib import Path

from monai_siaug import paths
from monai_siaug.labels.label_table import LabelTable, tidy
from monai_siaug.labels.report_table import read_reports
from monai_siaug.params.labels import Labels
from monai_siaug.storage.hashes import file_hash
from monai_siaug.storage.parquet import read_parquet, write_parquet

REPORT_CACHE = paths.DATA / "report-labels"
_FACTS = ["keyed_by", "layout", "has_patients", "source", "covers_more"]


def write_table(table: LabelTable, file: Path, with_notes: bool = False) -> None:
    facts = {fact: getattr(table, fact) for fact in _FACTS + ["notes"] * with_notes}
    write_parquet(table.rows, file, **facts)


def read_table(file: Path) -> LabelTable:
    stored, facts = read_parquet(file)
    rows = tidy(stored, facts["keyed_by"]).join(stored.filter(["path"]))
    return LabelTable(rows, **{fact: facts[fact] for fact in [*_FACTS, "notes"] if fact in facts})


def cached_reports(path: Path, settings: Labels, dated: bool) -> LabelTable:
    """Read again only if the table, the settings, a vocabulary or this package has changed."""
    code = sorted(file for file in Path(__file__).parent.rglob("*") if file.suffix in (".py", ".yaml"))
    inputs = [path, *([settings.vocabulary.expanduser()] if settings.vocabulary else []), *code]
    state = [dated, settings.model_dump_json(), *(file.is_file() and file_hash(file) for file in inputs)]
    source, version = (hashlib.sha256(ascii(each).encode()).hexdigest()[:16] for each in (str(path), state))
    cached = REPORT_CACHE / f"{source}-{version}.parquet"
    if cached.is_file():
        return read_table(cached)
    table = read_reports(path, settings, dated)
    for stale in REPORT_CACHE.glob(f"{source}-*"):
        stale.unlink()
    write_table(table, cached, with_notes=True)
    return table
