"""Our Parquet files: replaced atomically, versioned, and the same bytes for the same content."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from monai_siaug.errors import SiaugError, refuse_newer
from monai_siaug.storage.atomic import replacing

FORMAT = 2


def write_parquet(table: pd.DataFrame, path: Path, **facts: Any) -> None:
    arrow = pa.Table.from_pandas(table, preserve_index=False).combine_chunks()
    arrow = arrow.replace_schema_metadata({"siaug": json.dumps({"format": FORMAT, **facts})})
    with replacing(path) as scratch:
        pq.write_table(arrow, scratch, compression="zstd")


def read_parquet(path: Path, columns: list[str] | None = None) -> tuple[pd.DataFrame, dict[str, Any]]:
    if not path.is_file():
        raise SiaugError(f"{path} is missing. `dvc repro` makes it.")
    try:
        with pq.ParquetFile(path) as file:
            facts = json.loads((file.schema_arrow.metadata or {})[b"siaug"])
            refuse_newer(path, facts["format"], FORMAT)
            return file.read(columns).to_pandas(), facts
    except (pa.ArrowException, KeyError) as error:
        raise SiaugError(f"{path} is damaged ({error}). Delete it and run `dvc repro`.") from None
