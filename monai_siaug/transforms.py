"""The grey pipeline for MONAI: a reader for `LoadImage`, and transforms in array and dictionary forms.

The transforms take the `MetaTensor` that `LoadImage(XrayReader())` gives, so that any other transform fits
between them. They also take the `Xray` that `LoadXray` gives, which is much faster on a large film: each step
then rewrites a lookup table, and only the resize reads the pixels.
"""

import os
from collections.abc import Callable, Hashable, Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from monai.config import KeysCollection
from monai.data import ImageReader, MetaTensor
from monai.transforms import Compose, MapTransform, Transform
from monai.utils import MetaKeys, convert_to_numpy, ensure_tuple

from monai_siaug.errors import SiaugError
from monai_siaug.xray import PIXEL_PIPELINE, Xray, recipe
from monai_siaug.xray.image import apply_modality_lut, apply_polarity, apply_voi
from monai_siaug.xray.reader import load_xray
from monai_siaug.xray.resize import area_resize_greys

GREY_STEPS = "grey_steps"  # the key, in a tensor's metadata, of the steps that it still needs


class LoadXray(Transform):
    """A file's stored values. With the `size` that is wanted, JPEG 2000 is read as ingest does."""

    def __init__(self, size: int | None = None, pipeline: int = PIXEL_PIPELINE) -> None:
        self.size, self.pipeline = size, pipeline

    def __call__(self, data: str | os.PathLike[str]) -> Xray:
        return load_xray(data, self.pipeline, self.size)


class XrayReader(ImageReader):
    """Gives `LoadImage` a file's stored values as [rows, columns]. The arguments are those of `LoadXray`."""

    def __init__(self, size: int | None = None, pipeline: int = PIXEL_PIPELINE) -> None:
        self.load = LoadXray(size, pipeline)

    def verify_suffix(self, filename: Any) -> bool:
        return True  # the content decides

    def read(self, data: Any, **kwargs: Any) -> Any:
        """Opens nothing, since `LoadImage` would hand a file refused here to a less careful reader."""
        paths = ensure_tuple(data)
        return paths[0] if len(paths) == 1 else paths

    def get_data(self, img: Any) -> tuple[np.ndarray, dict]:
        if isinstance(img, tuple):
            raise ValueError("XrayReader reads one file at a time, and does not stack several.")
        xray = self.load(img)
        header = asdict(xray.header)
        return xray.table[xray.codes], {
            GREY_STEPS: recipe.recipe_of(xray),
            "header": {name: np.nan if value is None else value for name, value in header.items()},
            MetaKeys.SPATIAL_SHAPE: np.array(xray.codes.shape),
            MetaKeys.ORIGINAL_CHANNEL_DIM: np.nan,
        }


def _followed(image: torch.Tensor, last_step: str) -> MetaTensor:
    """In float64, since rounding between the steps would change an occasional pixel of the picture."""
    if not isinstance(image, MetaTensor) or GREY_STEPS not in image.meta:
        raise ValueError("This image does not say how to show it. Load it with LoadImage(XrayReader()).")
    values, left = recipe.follow(image.meta[GREY_STEPS], convert_to_numpy(image, np.float64), last_step)
    return _like(image, values, left)


def _like(image: MetaTensor, values: np.ndarray, steps: str) -> MetaTensor:
    made = MetaTensor(torch.from_numpy(values).to(image.device)).copy_meta_from(image)
    made.meta[GREY_STEPS] = steps
    return made


class ApplyModalityLut(Transform):
    """The Modality LUT, or the slope and intercept."""

    def __call__(self, data: Xray | MetaTensor) -> Xray | MetaTensor:
        return apply_modality_lut(data) if isinstance(data, Xray) else _followed(data, recipe.MODALITY)


class ApplyWindow(Transform):
    """The VOI LUT or window, or else the range of the data. Values are then from 0 to 1."""

    def __call__(self, data: Xray | MetaTensor) -> Xray | MetaTensor:
        return apply_voi(data) if isinstance(data, Xray) else _followed(data, recipe.VOI)


class CorrectPhotometric(Transform):
    """MONOCHROME1 and the Presentation LUT. 0 is then black."""

    def __call__(self, data: Xray | MetaTensor) -> Xray | MetaTensor:
        return apply_polarity(data) if isinstance(data, Xray) else _followed(data, recipe.POLARITY)


class ResizeXray(Transform):
    """The area resize, to uint8 [1, size, size]."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __call__(self, data: Xray | MetaTensor) -> np.ndarray | MetaTensor:
        if isinstance(data, Xray):
            return data.picture(self.size)[None]
        shown = _followed(data, recipe.POLARITY)
        channels = shown.numpy().reshape(-1, *shown.shape[-2:]).clip(0, 1)
        pictures = np.stack([area_resize_greys(channel, self.size) for channel in channels])
        return _like(shown, pictures, shown.meta[GREY_STEPS])


class _EachKey(MapTransform):
    transform: Callable[[Any], Any]

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.transform(data[key]) for key in self.key_iterator(data)}}


class LoadXrayd(_EachKey):
    """Also stores the `Header` of the first key's file under `header_key`."""

    def __init__(
        self,
        keys: KeysCollection,
        header_key: str = "header",
        allow_missing_keys: bool = False,
        size: int | None = None,
        pipeline: int = PIXEL_PIPELINE,
    ) -> None:
        super().__init__(keys, allow_missing_keys)
        self.transform = LoadXray(size, pipeline)
        self.header_key = header_key

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        loaded = super().__call__(data)
        if (first := self.first_key(loaded)) != ():
            loaded[self.header_key] = loaded[first].header
        return loaded


class ApplyModalityLutd(_EachKey):
    transform = ApplyModalityLut()


class ApplyWindowd(_EachKey):
    transform = ApplyWindow()


class CorrectPhotometricd(_EachKey):
    transform = CorrectPhotometric()


class ResizeXrayd(_EachKey):
    def __init__(self, keys: KeysCollection, size: int, allow_missing_keys: bool = False) -> None:
        super().__init__(keys, allow_missing_keys)
        self.transform = ResizeXray(size)


class _Pipeline(Compose):
    """Lets a file's own failure through, which Compose would wrap in a RuntimeError."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().__call__(*args, **kwargs)
        except RuntimeError as error:
            if isinstance(error.__cause__, SiaugError | OSError):
                raise error.__cause__ from None
            raise


def xray_pipeline(size: int, pipeline: int = PIXEL_PIPELINE) -> Compose:
    """{"image": path} to {"image": uint8 [1, size, size], "header": Header}. Fails as `read_xray` does."""
    return _Pipeline(
        [
            LoadXrayd("image", size=size, pipeline=pipeline),
            ApplyModalityLutd("image"),
            ApplyWindowd("image"),
            CorrectPhotometricd("image"),
            ResizeXrayd("image", size),
        ]
    )
