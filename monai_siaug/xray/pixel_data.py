"""The Pixel Data element as an array of stored values (PS3.5 section 8)."""

import io
import struct
import zlib
from dataclasses import replace

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.encaps import generate_frames

from monai_siaug.xray import tags
from monai_siaug.xray.codestreams import SampleFormat, decode_frame
from monai_siaug.xray.dicom_file import DicomFile
from monai_siaug.xray.errors import UnreadableImage
from monai_siaug.xray.limits import check_bytes, check_pixels
from monai_siaug.xray.unwritten import check_written

_ENCAPSULATED_UNCOMPRESSED = "1.2.840.10008.1.2.1.98"
_DEFLATED_FRAMES = "1.2.840.10008.1.2.8.1"
_ITEM = b"\xfe\xff\x00\xe0"


def read_samples(file: DicomFile, wanted_size: int | None = None) -> tuple[np.ndarray, SampleFormat]:
    """Integers [rows, columns] or [rows, columns, 3], with unused bits cleared and the sign extended."""

    def integer(keyword: str, default: int) -> int:
        return int(tags.number(file.dataset, keyword, default))

    allocated, frames = integer("BitsAllocated", 0), max(1, integer("NumberOfFrames", 1))
    bits, high_bit = min(integer("BitsStored", 0) or allocated, allocated), integer("HighBit", 0)
    form = SampleFormat(
        rows=integer("Rows", 0),
        columns=integer("Columns", 0),
        samples=integer("SamplesPerPixel", 1),
        bits=bits,
        shift=high_bit + 1 - bits if bits <= high_bit < allocated else 0,
        signed=integer("PixelRepresentation", 0) == 1,
        photometric=tags.code(file.dataset, "PhotometricInterpretation"),
        wanted_size=wanted_size,
    )
    check_pixels(form.rows, form.columns, frames)
    if allocated not in (8, 16, 32) or form.samples not in (1, 3):
        raise UnreadableImage(f"unsupported pixels: {form.samples} samples of {allocated} bits")
    width = allocated // 8
    check_bytes(form.rows * form.columns * form.samples * width * frames)
    planar = integer("PlanarConfiguration", 0) == 1

    if file.pixel_length is not None:
        samples = _arranged(_native_frame(file, form, width, frames), form, planar)
        check_written(samples)
    else:
        samples, form = _decoded(_encapsulated_frame(file, frames), file.syntax, form, width, planar)
    if form.samples == 3:
        form = replace(form, signed=False)
    return _stored_bits(samples, form), form


def _decoded(
    frame: bytes, syntax: uid.UID, form: SampleFormat, width: int, planar: bool
) -> tuple[np.ndarray, SampleFormat]:
    if syntax == uid.RLELossless:
        return _run_length_decoded(frame, form, width), form
    if syntax in (_ENCAPSULATED_UNCOMPRESSED, _DEFLATED_FRAMES):
        count = _samples_per_frame(form)
        if syntax == _DEFLATED_FRAMES:
            frame = zlib.decompressobj(-zlib.MAX_WBITS).decompress(frame, max_length=count * width)
        return _arranged(np.frombuffer(frame, f"<u{width}", count), form, planar), form
    if decoded := decode_frame(frame, form):
        return decoded
    name = syntax.name if syntax.keyword else "unknown"
    raise UnreadableImage(f"the compressed data is damaged or unsupported (transfer syntax: {name})")


def _truncated() -> UnreadableImage:
    return UnreadableImage("the file is truncated: it ends inside the pixel data")


def _several_frames(count: int) -> UnreadableImage:
    return UnreadableImage(f"{count} different frames, so there is no single picture")


def _samples_per_frame(form: SampleFormat) -> int:
    shared_chroma = form.samples == 3 and form.photometric.endswith("_422")
    return form.rows * form.columns * (2 if shared_chroma else form.samples)


def _native_frame(file: DicomFile, form: SampleFormat, width: int, frames: int) -> np.ndarray:
    assert file.pixel_length is not None
    frame_bytes = _samples_per_frame(form) * width
    if file.pixel_length < frames * frame_bytes:
        raise _truncated()
    check_bytes(file.pixel_length)
    data = np.empty(file.pixel_length, np.uint8)
    if file.stream.readinto(data) < len(data) // frame_bytes * frame_bytes:  # type: ignore[attr-defined]
        raise _truncated()
    if file.big_endian and (width > 1 or file.pixel_vr == "OW"):
        data.view(f"u{max(width, 2)}").byteswap(inplace=True)
    # Going by the length also finds frames that Number of Frames does not own up to.
    stack = data[: len(data) // frame_bytes * frame_bytes].reshape(-1, frame_bytes)
    if (stack[1:] != stack[0]).any():
        raise _several_frames(len(stack))
    return stack[0].view(f"<u{width}")


def _arranged(flat: np.ndarray, form: SampleFormat, planar: bool) -> np.ndarray:
    if form.samples == 1:
        return flat.reshape(form.rows, form.columns)
    if form.photometric.endswith("_422"):  # Y Y Cb Cr
        return flat.reshape(-1, 4)[:, [0, 2, 3, 1, 2, 3]].reshape(form.rows, form.columns, 3)
    if planar:
        return np.moveaxis(flat.reshape(3, form.rows, form.columns), 0, -1)
    return flat.reshape(form.rows, form.columns, 3)


def _encapsulated_frame(file: DicomFile, frames: int) -> bytes:
    start = file.stream.tell()
    available = file.stream.seek(0, io.SEEK_END)
    check_bytes(available - start)
    file.stream.seek(start)
    while (item := file.stream.read(8)).startswith(_ITEM):
        if file.stream.seek(int.from_bytes(item[4:], "little"), io.SEEK_CUR) > available:
            raise _truncated()
    if item == bytes(8):  # space that was reserved and not yet written, in place of the closing delimiter
        raise _truncated()
    length = file.stream.tell() - len(item) - start
    file.stream.seek(start)
    found = list(generate_frames(file.stream.read(length), number_of_frames=frames))
    if len(found) < frames:
        raise _truncated()
    if any(frame != found[0] for frame in found[1:]):
        raise _several_frames(len(found))
    return found[0]


def _run_length_decoded(frame: bytes, form: SampleFormat, width: int) -> np.ndarray:
    """PS3.5 annex G: one PackBits segment for each byte of each sample, most significant first."""
    count, *offsets = struct.unpack_from("<16I", frame)
    if count != form.samples * width:
        raise UnreadableImage(f"the RLE data has {count} segments instead of {form.samples * width}")
    size = form.rows * form.columns
    planes = np.empty((size, form.samples, width), np.uint8)
    ends = [*offsets[1:count], len(frame)]
    for index, (start, end) in enumerate(zip(offsets, ends, strict=False)):
        # The fixed buffer bounds the output; its spare room is for writers that pad each segment.
        plane = imagecodecs.packbits_decode(frame[start:end], out=bytearray(size + 128))
        if len(plane) < size:
            raise _truncated()
        planes[:, index // width, -1 - index % width] = np.frombuffer(plane, np.uint8, size)
    samples = planes.view(f"<u{width}").reshape(form.rows, form.columns, form.samples)
    return samples[..., 0] if form.samples == 1 else samples


def _stored_bits(samples: np.ndarray, form: SampleFormat) -> np.ndarray:
    """The bits around Bits Stored may hold an overlay or junk."""
    unsigned = samples.view(f"u{samples.itemsize}")
    in_low_bits = int(unsigned.max()) < 2**form.bits  # then a High Bit above them is a slip
    if in_low_bits and not form.signed:
        return unsigned
    spare = 8 * samples.itemsize - form.bits
    topmost = unsigned << (spare if in_low_bits else spare - form.shift)
    return topmost.view(f"{'i' if form.signed else 'u'}{samples.itemsize}") >> spare
