"""A picture of what each augmentation does."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image, ImageDraw

from monai_siaug.augment.kinds import AUGMENTATIONS
from monai_siaug.augment.views import augment
from monai_siaug.params.training import Views
from monai_siaug.storage.atomic import replacing

CAPTION = 18
SMALLEST_TILE = 128


def draw_gallery(pictures: np.ndarray, views: Views, file: Path) -> None:
    """A row for each uint8 picture, and a column for each augmentation and for the configured view."""
    chains = {
        "original": [],
        **{name: [name] for name in AUGMENTATIONS.names},
        "your view": views.augmentations,
    }
    side = max(pictures.shape[-1], SMALLEST_TILE)
    sheet = Image.new("L", (side * len(chains), CAPTION + side * len(pictures)), "white")
    for column, (caption, chain) in enumerate(chains.items()):
        ImageDraw.Draw(sheet).text((column * side + 4, 2), caption, fill="black", font_size=12)
        settings = views.model_copy(update={"augmentations": chain, "size": None})
        for row, image in enumerate(augment(torch.from_numpy(pictures)[:, None] / 255, settings)):
            tile = Image.fromarray((image[0] * 255).round().byte().numpy()).resize((side - 2, side - 2))
            sheet.paste(tile, (column * side, CAPTION + row * side))
    with replacing(file) as scratch:
        sheet.save(scratch, "PNG")
