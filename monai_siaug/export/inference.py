"""What the classifier bundle's configuration wires together."""

import csv
import logging
import os
from pathlib import Path
from typing import Any

import torch
from ignite.engine import Engine, Events
from monai.engines import Evaluator
from monai.transforms import Compose, DeleteItemsd

from monai_siaug.errors import SiaugError
from monai_siaug.ingest.listing import list_files
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.spreadsheet import as_text
from monai_siaug.transforms import xray_pipeline
from monai_siaug.xray import NotAnImage, read_header
from monai_siaug.xray.selection import skip_reason


def frontal_xrays(folder: str | None) -> list[dict[str, str]]:
    if folder is None:  # MONAI builds the data set just to inspect a bundle
        return []
    found = []
    for name, location in list_files(Path(folder))[["path", "location"]].itertuples(index=False):
        try:
            reason = skip_reason(read_header(os.fsdecode(location)))
        except NotAnImage:
            continue
        except SiaugError as error:
            raise SiaugError(f"{name}: {error}. `siaug-score` carries on past such files.") from None
        if reason:
            logging.getLogger(__name__).warning("Skipped %s: %s", name, reason)
        else:
            found.append({"image": os.fsdecode(location), "path": name})
    return found


def pictures_only(size: int) -> Compose:
    return Compose([xray_pipeline(size), DeleteItemsd("header")])


def scaled_images(
    batch: dict[str, Any], device: torch.device, non_blocking: bool
) -> tuple[torch.Tensor, None]:
    return batch["image"].to(device, non_blocking=non_blocking) / 255, None


def run(evaluator: Evaluator) -> None:
    if not evaluator.state.epoch_length:
        raise SiaugError("There is nothing to score. Set --dataset_dir to a folder of frontal chest X-rays.")
    with torch.backends.cudnn.flags(True, allow_tf32=False):  # or a GPU would stray from the ONNX file
        evaluator.run()


class ProbabilityWriter:
    """A handler that writes a row for each image when the run is complete."""

    def __init__(self, file: str, labels: list[str]) -> None:
        self.file = Path(file)
        self.rows: list[list[Any]] = [["path", *map(as_text, labels)]]

    def attach(self, engine: Engine) -> None:
        engine.add_event_handler(Events.ITERATION_COMPLETED, self._add)
        engine.add_event_handler(Events.COMPLETED, self._write)

    def _add(self, engine: Any) -> None:
        probabilities = engine.state.output["pred"].sigmoid().cpu().numpy()
        names = map(as_text, engine.state.batch["path"])
        self.rows += [[name, *row] for name, row in zip(names, probabilities, strict=True)]

    def _write(self) -> None:
        with replacing(self.file) as scratch, scratch.open("w", newline="", encoding="utf-8") as table:
            csv.writer(table).writerows(self.rows)
        print(f"Wrote {len(self.rows) - 1} rows to {self.file}.")
