"""The version of the pixel pipeline, which a store and a model both state.

Raise it whenever a readable file would give another picture, and keep the old way for old models.

1. Release 0.1.0.
2. Turns a picture upright by its Patient Orientation, and decodes large JPEG 2000 at a lower resolution.
"""

from monai_siaug.errors import SiaugError

PIXEL_PIPELINE = 2


def check_pipeline(version: int) -> None:
    if version > PIXEL_PIPELINE:
        raise SiaugError(f"Pixel pipeline {version} is newer than this release. Upgrade monai-siaug.")
