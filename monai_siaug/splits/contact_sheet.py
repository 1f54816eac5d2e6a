"""Sheets of stored pictures, so that a wrong source or a wrong refusal is seen before training."""

from pathlib import Path

import pandas as pd
from PIL import Image, ImageDraw

from monai_siaug.ingest.store import Store
from monai_siaug.storage.atomic import replacing

COLUMNS, SIDE, CAPTION = 8, 160, 30
OF_EACH_SET, MOST_LEFT_OUT = 16, 96


def draw_contact_sheet(sets: dict[str, pd.DataFrame], store: Store, file: Path) -> None:
    tiles = []
    for name, images in sets.items():
        # A fault usually belongs to one machine.
        shown = _in_turn(images[images.excluded == ""], ["manufacturer", "view"], OF_EACH_SET)
        tiles.append(shown.assign(caption=f"{name}\n" + shown.view + " " + shown.manufacturer))
    _draw(pd.concat(tiles), store, file)


def draw_left_out(images: pd.DataFrame, store: Store, file: Path) -> None:
    """`images` have the picture check's `fault`."""
    shown = _in_turn(images, ["fault"], MOST_LEFT_OUT).sort_values("fault", kind="stable")
    faults = shown.fault.str.removeprefix("the picture seems to be ")
    _draw(shown.assign(caption=faults + "\n" + shown.path.str[-26:]), store, file)


def _in_turn(images: pd.DataFrame, kinds: list[str], count: int) -> pd.DataFrame:
    images = images.sort_values("digest", ignore_index=True)
    return images.loc[images.groupby(kinds).cumcount().sort_values(kind="stable").index[:count]]


def _draw(tiles: pd.DataFrame, store: Store, file: Path) -> None:
    cell = SIDE + CAPTION
    sheet = Image.new("L", (COLUMNS * SIDE, max(1, -(-len(tiles) // COLUMNS)) * cell), "white")
    pictures = store.pictures(store.slots(tiles.digest))
    for number, (caption, picture) in enumerate(zip(tiles.caption, pictures, strict=True)):
        tile = Image.new("L", (SIDE, cell), "white")
        ImageDraw.Draw(tile).text((2, 2), caption, "black", spacing=2)
        tile.paste(Image.fromarray(picture).resize((SIDE, SIDE)), (0, CAPTION))
        sheet.paste(tile, (number % COLUMNS * SIDE, number // COLUMNS * cell))
    with replacing(file) as scratch:
        sheet.save(scratch)
