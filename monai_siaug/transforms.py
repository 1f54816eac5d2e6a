"""The grey pipeline as MONAI transforms, in array and dictionary forms.

An `Xray` passes between the steps. Each rewrites its lookup table, and only the resize reads the pixels.
"""

import os
from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from monai.config import KeysCollection
from monai.transforms import Compose, MapTransform, Transform

from monai_siaug.errors import SiaugError
from monai_siaug.xray import Xray
from monai_siaug.xray.image import apply_modality_lut, apply_polarity, apply_voi
from monai_siaug.xray.reader import load_xray


class LoadXray(Transform):
    """A DICOM, PNG or JPEG file's stored values."""

    def __call__(self, data: str | os.PathLike[str]) -> Xray:
        return load_xray(data)


class ApplyModalityLut(Transform):
    """The Modality LUT, or the slope and intercept."""

    def __call__(self, data: Xray) -> Xray:
        return apply_modality_lut(data)


class ApplyWindow(Transform):
    """The VOI LUT or window, or else the range of the data. Values are then from 0 to 1."""

    def __call__(self, data: Xray) -> Xray:
        return apply_voi(data)


class CorrectPhotometric(Transform):
    """MONOCHROME1 and the Presentation LUT. 0 is then black."""

    def __call__(self, data: Xray) -> Xray:
        return apply_polarity(data)


class ResizeXray(Transform):
    """The area resize, to uint8 [1, size, size]."""

    def __init__(self, size: int) -> None:
        self.size = size

    def __call__(self, data: Xray) -> np.ndarray:
        return data.picture(self.size)[None]


class _EachKey(MapTransform):
    transform: Callable[[Any], Any]

    def __call__(self, data: Mapping[Hashable, Any]) -> dict[Hashable, Any]:
        return {**data, **{key: self.transform(data[key]) for key in self.key_iterator(data)}}


class LoadXrayd(_EachKey):
    """Also stores the `Header` of the first key's file under `header_key`."""

    transform = LoadXray()

    def __init__(
        self, keys: KeysCollection, header_key: str = "header", allow_missing_keys: bool = False
    ) -> None:
        super().__init__(keys, allow_missing_keys)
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


def xray_pipeline(size: int) -> Compose:
    """{"image": path} to {"image": uint8 [1, size, size], "header": Header}. Fails as `read_xray` does."""
    return _Pipeline(
        [
            LoadXrayd("image"),
            ApplyModalityLutd("image"),
            ApplyWindowd("image"),
            CorrectPhotometricd("image"),
            ResizeXrayd("image", size),
        ]
    )
