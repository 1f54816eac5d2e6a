"""From a file to the picture that a model sees, or to the reason why there is none."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import xxhash
from pydicom import Dataset

from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.xray import NotAnImage, UnreadableImage
from monai_siaug.xray.dicom_file import open_dicom
from monai_siaug.xray.reader import ImageFile, opened
from monai_siaug.xray.selection import skip_reason
from siaug_serving.inputs import InputFile
from siaug_serving.outcome import Film, Outcome, Retry, Status

CHUNK = 2**18  # stays in the processor's cache
LONGEST_DIGESTED = 2**30  # bytes, which no readable image exceeds


def digest(*parts: object) -> str:
    return xxhash.xxh3_128_hexdigest(ascii(parts).encode())


@dataclass(frozen=True)
class Reader:
    info: ModelInfo
    origin_of: Callable[[Dataset], bytes] | None = None

    def read(self, source: InputFile, is_known: Callable[[str], bool] = lambda content: False) -> Film:
        """A file whose content is known is not decoded."""
        film = Film(source.stamp)
        if source.skip:
            film.outcome = Outcome(Status.SKIPPED, source.skip)
            return film
        try:
            film.stamp = source.present_stamp()
            with source.on_disk() as path:
                film.outcome = self._decode(path, film, is_known)
            if source.present_stamp() != film.stamp:
                raise OSError("the file changed while it was read")
        except OSError as error:
            return Film(outcome=Outcome(Status.FAILED, error.strerror or str(error), retry=Retry.ALWAYS))
        return film

    def _decode(self, path: Path, film: Film, is_known: Callable[[str], bool]) -> Outcome | None:
        """The header comes first, so that a CT series is skipped without being read to its end."""
        try:
            with opened(path) as (stream, kind):
                origin = (
                    self.origin_of(open_dicom(stream).dataset) if self.origin_of and kind == "DICOM" else None
                )
                stream.seek(0)
                file = ImageFile(stream, kind)
                film.header = file.header
                if kind == "DICOM" and (reason := skip_reason(film.header)):
                    return Outcome(Status.SKIPPED, reason)
                film.origin, film.content = origin, _content(stream)
                if not is_known(film.content):
                    film.picture = file.picture(self.info.size, self.info.pixel_pipeline)
        except NotAnImage as error:
            return Outcome(Status.SKIPPED, str(error))
        except UnreadableImage as error:
            return Outcome(Status.FAILED, str(error))
        return None


def _content(stream: BinaryIO) -> str:
    position, content = stream.tell(), xxhash.xxh3_128()
    stream.seek(0)
    while stream.tell() < LONGEST_DIGESTED and (chunk := stream.read(CHUNK)):
        content.update(chunk)
    stream.seek(position)
    return content.hexdigest()
