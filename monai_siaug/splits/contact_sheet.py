"""A few stored pictures of each set, so that an inverted or washed-out source is seen before training."""

from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

from monai_siaug.ingest.store import Store
from monai_siaug.storage.atomic import replacing

COLUMNS, ROWS, SIDE, CAPTION = 8, 2, 128, 18


def draw_contact_sheet(sets: dict[str, pd.DataFrame], store: Store, file: Path) -> None:
    cell = SIDE + CAPTION
    sheet = Image.new("L", (COLUMNS * SIDE, len(sets) * ROWS * cell), "white")
    for band, (name, images) in enumerate(sets.items()):
        used = images.loc[images.excluded == "", ["digest", "manufacturer", "view"]].sort_values("digest")
        # Each make and view takes its turn, since a fault usually belongs to one machine.
        turn = used.groupby(["manufacturer", "view"]).cumcount()
        shown = used.loc[turn.sort_values(kind="stable").index[: COLUMNS * ROWS]]
        pictures = store.pictures(store.slots(shown.digest))
        for number, (image, picture) in enumerate(zip(shown.itertuples(), pictures, strict=True)):
            left, top = number % COLUMNS * SIDE, (band * ROWS + number // COLUMNS) * cell
            tile = Image.new("L", (SIDE, cell), "white")
            ImageDraw.Draw(tile).text((2, 4), f"{name} {image.view} {image.manufacturer}", "black")
            tile.paste(Image.fromarray(picture).resize((SIDE, SIDE)), (0, CAPTION))
            sheet.paste(tile, (left, top))
    with replacing(file) as scratch:
        sheet.save(scratch)
