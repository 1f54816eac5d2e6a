"""Exports that are not tables, as tables: Label Studio, MD.ai, CVAT and COCO, and what pandas saves."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from monai_siaug.errors import SiaugError

ANNOTATION_FILES = {".json", ".jsonl", ".ndjson", ".xml", ".parquet"}
# The column of the tools that list all images, whether or not anybody has opened them.
DRAWN = "drawn labels"
Record = dict[str, Any]


def annotation_rows(path: Path, read_text: Callable[[Path], str], max_columns: int) -> list[list[str]]:
    """The header, then a row for each record."""
    try:
        records = list(_records(path, read_text))
        header = list(dict.fromkeys(name for record in records for name in record))
        if len(header) > max_columns:
            raise SiaugError(f"{path} has over {max_columns:,} fields. Keep only the ids and the labels.")
        return [list(map(str, header)), *([_text(record.get(name)) for name in header] for record in records)]
    except (ValueError, LookupError, TypeError, AttributeError, SyntaxError, RecursionError) as error:
        raise SiaugError(
            f"{path} is not a complete export of Label Studio, MD.ai, CVAT (for images) or COCO, nor a list "
            f"of records ({type(error).__name__}: {error})."
        ) from None


def _text(value: Any) -> str:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None or value != value else str(value)


def _records(path: Path, read_text: Callable[[Path], str]) -> Iterator[Record]:
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        table = pd.read_parquet(path, dtype_backend="pyarrow")
        return iter(table.reset_index(drop=not table.index.name).to_dict("records"))
    if suffix == ".xml":
        return _cvat(ElementTree.fromstring(read_text(path)))
    if suffix != ".json":
        return (json.loads(line) for line in read_text(path).split("\n") if line.strip())
    content = json.loads(read_text(path))
    if isinstance(content, list):
        return (
            _label_studio(content)
            if content and {"data", "annotations"} <= set(content[0])
            else iter(content)
        )
    if "labelGroups" in content:
        return _mdai(content)
    return _coco(content) if "categories" in content else iter(pd.DataFrame(content).to_dict("records"))


def _label_studio(tasks: list[Record]) -> Iterator[Record]:
    """In the columns of its CSV export. A model's predictions and skipped tasks are nobody's read."""
    for task in tasks:
        for read in [read for read in task["annotations"] if not read.get("was_cancelled")] or [{}]:
            reader = read.get("completed_by", "unnamed") if read else None
            results: dict[str, Any] = {}
            for result in read.get("result", []):
                if "value" in result and "text" not in result["value"]:
                    results.setdefault(result["from_name"], []).append(result["value"])
            for name, values in results.items():
                if len(values) == 1 and len(values[0].get("choices", [])) == 1:
                    results[name] = values[0]["choices"][0]
            yield task["data"] | results | {"annotator": reader, "annotation_id": read.get("id")}


def _mdai(project: Record) -> Iterator[Record]:
    """In the columns that MD.ai's own library gives it."""
    names = {label["id"]: label["name"] for group in project["labelGroups"] for label in group["labels"]}
    for dataset in project["datasets"]:
        for mark in dataset["annotations"]:
            kept = ["StudyInstanceUID", "SOPInstanceUID", "createdById", "labelId"]
            if not mark.get("modelId"):
                yield {name: mark.get(name) for name in kept} | {"labelName": names[mark["labelId"]]}


def _cvat(root: ElementTree.Element) -> Iterator[Record]:
    for image in root.iterfind("image"):
        names = [shape.attrib["label"] for shape in image]
        yield {"file": image.attrib["name"], DRAWN: names or None}


def _coco(content: Record) -> Iterator[Record]:
    names = {category["id"]: category["name"] for category in content["categories"]}
    drawn: dict[Any, list[str]] = {}
    for shape in content["annotations"]:
        drawn.setdefault(shape["image_id"], []).append(names[shape["category_id"]])
    return ({"file": image["file_name"], DRAWN: drawn.get(image["id"])} for image in content["images"])
