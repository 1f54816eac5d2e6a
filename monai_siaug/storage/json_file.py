"""Reading the JSON summaries that earlier stages leave in reports/."""

import json
from pathlib import Path
from typing import Any

from monai_siaug.errors import SiaugError, refuse_newer

READABLE_FORMAT = 1


def read_json(file: Path) -> dict[str, Any]:
    if not file.is_file():
        raise SiaugError(f"There is no {file}. Run `dvc repro` to make it.")
    content = json.loads(file.read_text(encoding="utf-8"))
    refuse_newer(file, content["format"], READABLE_FORMAT)
    return content
