"""Decoding one compressed frame. The stream's own header is checked first, since the decoder trusts it."""

import struct
from dataclasses import dataclass, replace

import imagecodecs
import numpy as np

from monai_siaug.xray.errors import UnreadableImage
from monai_siaug.xray.limits import check_pixels
from monai_siaug.xray.reduced import decode_reduced

_END = b"\xff\xd9"  # cannot occur inside the coded data of any of these formats
_JPEG = b"\xff\xd8"
_JPEG_2000 = b"\xff\x4f\xff\x51"
_JP2_BOX = b"\x00\x00\x00\x0cjP  "
_JPEG_XL = (b"\xff\x0a", b"\x00\x00\x00\x0cJXL ")
_START_OF_SCAN, _JFIF, _LOSSLESS, _JPEG_LS = 0xDA, 0xE0, 0xC3, 0xF7
_START_OF_FRAME = {*range(0xC0, 0xD0), _JPEG_LS} - {0xC4, 0xC8, 0xCC}


@dataclass(frozen=True)
class SampleFormat:
    """What the samples of a frame are."""

    rows: int
    columns: int
    samples: int
    bits: int
    shift: int  # unused bits below the stored ones
    signed: bool
    photometric: str
    wanted_size: int | None = None  # lets a decoder that can do so leave out the finest detail

    def check_stream(self, rows: int, columns: int, samples: int) -> None:
        check_pixels(rows, columns)
        if (rows, columns, samples) != (self.rows, self.columns, self.samples):
            raise UnreadableImage(
                f"the header says {self.rows} x {self.columns} x {self.samples} samples, "
                f"but the compressed data holds {rows} x {columns} x {samples}"
            )


def decode_frame(stream: bytes, form: SampleFormat) -> tuple[np.ndarray, SampleFormat] | None:
    """The samples, and the form as the stream corrects it. None for a format that we do not know."""
    if stream.startswith(_JPEG):
        return _decode_jpeg(stream, form)
    if stream.startswith((_JPEG_2000, _JP2_BOX)):
        return _decode_jpeg_2000(stream[stream.index(_JPEG_2000) :], form)
    if stream.startswith(_JPEG_XL):
        return _decode_jpeg_xl(stream, form)
    return None


def check_jpeg_ends(stream: bytes) -> None:
    if stream.rfind(_END) < _jpeg_segments(stream)[-1][1]:
        raise _truncated()


def check_jpeg_is_whole(stream: bytes, decoded: np.ndarray, bits: int = 8) -> None:
    """Refuse a stream that stops early but still has its end marker.

    libjpeg fills what is missing with middle grey. A picture may also end in that grey, but then
    further coded data would not change it.
    """
    if np.all(decoded[-1, -1] == 2 ** (bits - 1)):
        end = stream.rindex(_END)
        as_is, extended = (stream[:end] + extra + _END for extra in (b"", b"\x5a\xa5" * 32))
        if not np.array_equal(imagecodecs.jpeg8_decode(as_is), imagecodecs.jpeg8_decode(extended)):
            raise _truncated()


def _truncated() -> UnreadableImage:
    return UnreadableImage("the file is truncated: its compressed data ends early")


def _jpeg_segments(stream: bytes) -> list[tuple[int, int]]:
    """The marker and the offset of the content of each segment, up to the first scan."""
    segments: list[tuple[int, int]] = []
    offset = len(_JPEG)
    while not segments or segments[-1][0] != _START_OF_SCAN:
        offset = stream.find(b"\xff", offset)
        if not 0 <= offset <= len(stream) - 4:
            raise _truncated()
        marker, length = struct.unpack_from(">BH", stream, offset + 1)
        if marker in (0x00, 0x01, 0xFF) or 0xD0 <= marker <= 0xD9:  # fill, or a marker without content
            offset += 1
        else:
            segments.append((marker, offset + 4))
            offset += 2 + length
    return segments


def _decode_jpeg(stream: bytes, form: SampleFormat) -> tuple[np.ndarray, SampleFormat]:
    check_jpeg_ends(stream)
    segments = _jpeg_segments(stream)
    ((process, offset),) = (segment for segment in segments if segment[0] in _START_OF_FRAME)
    bits, *shape = struct.unpack_from(">BHHB", stream, offset)
    form.check_stream(*shape)
    lossy = process not in (_LOSSLESS, _JPEG_LS)
    # Lossy coding can overshoot Bits Stored, and masking would turn those white pixels black.
    form = replace(form, bits=bits if lossy and not form.signed else min(bits, form.bits))
    if bits < form.bits + form.shift:
        form = replace(form, shift=0)
    if process == _JPEG_LS:
        decoded = imagecodecs.jpegls_decode(stream)
        planar = decoded.shape[:2] != (form.rows, form.columns)
        return np.moveaxis(decoded, 0, -1) if planar else decoded, form
    # Naming the same space twice stops libjpeg from guessing one and converting.
    space = "RGB" if form.samples == 3 else None
    decoded = imagecodecs.jpeg8_decode(stream, colorspace=space, outcolorspace=space)
    check_jpeg_is_whole(stream, decoded, bits)
    if lossy and form.samples == 3 and segments[0][0] == _JFIF:  # always YCbCr, whatever the tag says
        form = replace(form, photometric="YBR_FULL")
    return decoded, form


def _decode_jpeg_2000(stream: bytes, form: SampleFormat) -> tuple[np.ndarray, SampleFormat]:
    if _END not in stream[-256:] and not stream.rstrip(b"\0").endswith(_END):
        raise _truncated()
    right, bottom, left, top = struct.unpack_from(">4I", stream, 8)
    samples, depth = struct.unpack_from(">HB", stream, 40)
    form.check_stream(bottom - top, right - left, samples)
    bits, signed = (depth & 0x7F) + 1, depth >= 0x80
    if form.wanted_size and samples == 1 and 8 < bits <= 16 and signed == form.signed and left == top == 0:
        reduced = decode_reduced(stream, form.wanted_size, bits, signed)
        if reduced is not None:
            return reduced, replace(form, bits=bits, shift=0)
    if form.signed and not signed:  # two's complement, coded as if it were unsigned
        bits = min(bits, form.bits)
    # The decoder undoes these two colour transforms.
    photometric = "RGB" if form.photometric in ("YBR_ICT", "YBR_RCT") else form.photometric
    form = replace(form, bits=bits, shift=0, photometric=photometric)
    return imagecodecs.jpeg2k_decode(stream), form


def _decode_jpeg_xl(stream: bytes, form: SampleFormat) -> tuple[np.ndarray, SampleFormat]:
    """The decoder refuses a stream that does not fit the array, before it decodes any pixel."""
    shape = (form.rows, form.columns, 3) if form.samples == 3 else (form.rows, form.columns)
    decoded = imagecodecs.jpegxl_decode(stream, out=np.empty(shape, np.uint16 if form.bits > 8 else np.uint8))
    return decoded, replace(form, shift=0, photometric="RGB" if form.samples == 3 else form.photometric)
