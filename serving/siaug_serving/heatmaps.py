"""One sheet for each X-ray: the picture, then where the model saw each finding."""

import math
import re
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from monai_siaug.deployed.heat_map import paint_heat_map
from monai_siaug.storage.atomic import replacing
from monai_siaug.storage.walk import HEATMAP_SUFFIX
from siaug_serving.outcome import Outcome
from siaug_serving.reading import digest

SMALLEST_PANEL = 256
CAPTION_HEIGHT = 36
PANELS_PER_ROW = 4


def heatmap_path(folder: Path, path: str, content: str, model_identity: str) -> Path:
    """The digest tells apart files with one name, patients who had one path, and two models' sheets."""
    name = re.sub(r"[^\w.-]", "_", Path(path).name[:48]).lstrip(".-")
    return folder / f"{name}.{digest(model_identity, path, content)[:16]}{HEATMAP_SUFFIX}"


def write_heatmap(file: Path, picture: np.ndarray, maps: dict[str, np.ndarray], outcome: Outcome) -> None:
    """Show the positive labels, or the most probable one if there is none."""
    ranked = sorted(maps, key=outcome.probabilities.__getitem__, reverse=True)
    panels = [(f"status: {outcome.status}", Image.fromarray(picture))]
    for label in [label for label in ranked if outcome.positive.get(label)] or ranked[:1]:
        verdict = {True: "positive", False: "negative", None: "no verdict"}[outcome.positive.get(label)]
        caption = f"{label}\n{outcome.probabilities[label]:.2f}, {verdict}"
        panels.append((caption, paint_heat_map(picture, maps[label])))

    side = max(len(picture), SMALLEST_PANEL)
    height = side + CAPTION_HEIGHT
    across = min(len(panels), PANELS_PER_ROW)
    sheet = Image.new("RGB", (side * across, height * math.ceil(len(panels) / across)))
    for index, (caption, image) in enumerate(panels):
        panel = Image.new("RGB", (side, height))
        panel.paste(image.resize((side, side)), (0, CAPTION_HEIGHT))
        ImageDraw.Draw(panel).text((4, 2), caption, font_size=13)
        sheet.paste(panel, (index % across * side, index // across * height))
    with replacing(file) as scratch:
        sheet.save(scratch, compress_level=1)
