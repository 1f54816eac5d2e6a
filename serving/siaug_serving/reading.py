"""From a file to the picture that a model sees, or to the reason why there is none."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import xxhash
from pydicom import Dataset

from monai_siaug.deployed.model_file import ModelInfo
from monai_siaug.errors import SiaugError
from monai_siaug.xray import NotAnImage, UnreadableImage, read_picture
from monai_siaug.xray.dicom_file import open_dicom
from monai_siaug.xray.header import header_of
from monai_siaug.xray.reader import opened
from monai_siaug.xray.selection import skip_reason
from siaug_serving.inputs import InputFile
from siaug_serving.outcome import Film, Outcome, Retry, Status

CHUNK = 2**18  # stays in the processor's cache
DIGESTED_CHUNKS = 2**12  # a gibibyte, which no readable image exceeds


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
        try:
            if reason := self._identify(path, film):
                return Outcome(Status.SKIPPED, reason)
            if not is_known(film.content):
                film.picture, _ = read_picture(path, self.info.size, self.info.pixel_pipeline)
        except NotAnImage as error:
            return Outcome(Status.SKIPPED, str(error))
        except UnreadableImage as error:
            return Outcome(Status.FAILED, str(error))
        except (OSError, SiaugError):
            raise
        except Exception as error:  # out of memory, or a fault in a library: the other files still get scores
            return Outcome(Status.FAILED, f"{type(error).__name__}: {error}", retry=Retry.TWICE)
        return None

    def _identify(self, path: Path, film: Film) -> str | None:
        """The header comes first, so that a CT series is skipped without being read to its end."""
        with opened(path) as (stream, kind):
            if kind == "DICOM":
                dataset = open_dicom(stream).dataset
                origin = self.origin_of(dataset) if self.origin_of else None
                film.header = header_of(dataset)
                if reason := skip_reason(film.header):
                    return reason
                film.origin = origin
            stream.seek(0)
            content = xxhash.xxh3_128()
            for _ in range(DIGESTED_CHUNKS):
                if not (chunk := stream.read(CHUNK)):
                    break
                content.update(chunk)
            film.content = content.hexdigest()
        return None
