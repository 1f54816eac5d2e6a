import csv
import gzip
import io
import os
import struct
import subprocess
import sys
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageDraw
from pydicom import uid

from monai_siaug.xray import NotAnImage, UnreadableImage, limits, read_header, read_xray
from tests.xray.files import (
    PICTURE,
    TWELVE_BITS,
    compressed,
    error,
    image,
    jpeg_2000,
    lossless_jpeg,
    lut,
    run_length,
    save,
)

STREAMS = {
    uid.JPEGLosslessSV1: lossless_jpeg(),
    uid.JPEGExtended12Bit: bytes(imagecodecs.jpeg8_encode(TWELVE_BITS, bitspersample=12)),
    uid.JPEGLSLossless: bytes(imagecodecs.jpegls_encode(TWELVE_BITS)),
    uid.JPEG2000Lossless: jpeg_2000(),
    uid.RLELossless: run_length(
        *(imagecodecs.packbits_encode(plane.astype("u1")) for plane in (TWELVE_BITS >> 8, TWELVE_BITS))
    ),
    "1.2.840.10008.1.2.4.110": bytes(imagecodecs.jpegxl_encode(TWELVE_BITS, lossless=True)),
}


def encoded(picture, kind):
    Image.fromarray(picture).save(data := io.BytesIO(), kind)
    return data.getvalue()


def deflated(folder):
    dataset = image(syntax=uid.DeflatedExplicitVRLittleEndian)
    dataset.save_as(folder / "deflated.dcm", enforce_file_format=True)
    return folder / "deflated.dcm"


@pytest.fixture
def valid_files(tmp_path):
    tags = {"WindowCenter": 2048, "WindowWidth": 4096, "PixelPaddingValue": 0, "PatientAge": "040Y"}
    datasets = [compressed(stream, syntax, **tags) for syntax, stream in STREAMS.items()]
    datasets.append(image(RescaleSlope=2, VOILUTSequence=lut(np.arange(64, dtype="<u2")), **tags))
    datasets.append(image(PICTURE, uid.ImplicitVRLittleEndian, **tags))
    files = [save(dataset, tmp_path).read_bytes() for dataset in datasets] + [deflated(tmp_path).read_bytes()]
    return [
        *files,
        encoded(PICTURE, "PNG"),
        encoded(TWELVE_BITS, "PNG"),
        encoded(PICTURE, "JPEG"),
        encoded(TWELVE_BITS, "TIFF"),
        encoded(PICTURE[::-1], "BMP"),
    ]


@pytest.mark.filterwarnings("error")
def test_damaged_files_give_a_picture_or_one_of_two_exceptions(valid_files, tmp_path, capfd):
    rng, path, outcomes = np.random.default_rng(0), tmp_path / "damaged", set()
    for original in valid_files:
        for _ in range(150):
            data = np.frombuffer(original, np.uint8).copy()
            places = rng.integers(0, min(len(data), rng.choice([700, 10**6])), rng.integers(1, 6))
            data[places] = rng.choice([0, 1, 127, 255, *rng.integers(0, 256, 4)], len(places))
            path.write_bytes(data)
            try:
                xray = read_xray(path)
                assert 0 <= xray.pixels.min() < xray.pixels.max() <= 1
                assert xray.picture(8).shape == (8, 8)
                outcomes.add("read")
            except (NotAnImage, UnreadableImage) as refusal:
                outcomes.add(type(refusal))
    assert outcomes == {"read", NotAnImage, UnreadableImage}
    assert capfd.readouterr().err == ""


def test_a_file_cut_anywhere_is_refused(valid_files, tmp_path):
    path = tmp_path / "cut.dcm"
    for original in valid_files:
        for length in range(0, len(original) - 30, 23):
            path.write_bytes(original[:length])
            with pytest.raises(UnreadableImage):
                read_xray(path)


@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"], ids=["bare", "with an end marker"])
@pytest.mark.parametrize("syntax", STREAMS)
def test_half_a_stream_in_an_intact_file(syntax, ending, tmp_path):
    stream = STREAMS[syntax]
    with pytest.raises(UnreadableImage, match="truncated"):
        read_xray(save(compressed(stream[: len(stream) * 3 // 4] + ending, syntax), tmp_path))


@pytest.mark.parametrize(
    ("syntax", "marker", "offset", "claim"),
    [
        (uid.JPEGLosslessSV1, b"\xff\xc3", 5, struct.pack(">HH", 60000, 60000)),
        (uid.JPEGLSLossless, b"\xff\xf7", 5, struct.pack(">HH", 60000, 60000)),
        (uid.JPEG2000Lossless, b"\xff\x51", 6, struct.pack(">II", 60000, 60000)),
    ],
)
def test_stream_claims_more_than_the_header(syntax, marker, offset, claim, tmp_path):
    stream = bytearray(STREAMS[syntax])
    start = stream.index(marker) + offset
    stream[start : start + len(claim)] = claim
    with pytest.raises(UnreadableImage, match="too large: 60000 x 60000"):
        read_xray(save(compressed(stream, syntax), tmp_path))


@pytest.mark.parametrize("syntax", STREAMS)
def test_stream_is_larger_than_the_header_says(syntax, tmp_path):
    with pytest.raises(UnreadableImage):
        read_xray(save(compressed(STREAMS[syntax], syntax, Rows=20), tmp_path))


def test_png_claims_too_much(tmp_path):
    data = bytearray(encoded(PICTURE, "PNG"))
    data[16:24] = struct.pack(">II", 60000, 60000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(UnreadableImage, match="too large"):
        read_xray(tmp_path / "a.png")


def test_inflation_is_limited(tmp_path, monkeypatch):
    assert error(deflated(tmp_path)) < 0.1
    monkeypatch.setattr(limits, "MAX_BYTES", TWELVE_BITS.nbytes)
    with pytest.raises(UnreadableImage, match="too large"):
        read_header(deflated(tmp_path))


def test_a_copy_whose_tail_is_still_zeros_is_refused(valid_files, tmp_path):
    for original in valid_files:
        for missing in (130, 230):  # bytes; each breaks off inside a row
            (tmp_path / "a.dcm").write_bytes(original[:-missing].ljust(len(original), b"\0"))
            with pytest.raises(UnreadableImage, match="truncated"):
                read_xray(tmp_path / "a.dcm")


@pytest.mark.parametrize("degrees", [0, 0.3, 1, 5, 45])
@pytest.mark.parametrize("outline", ["rectangle", "ellipse", "rounded_rectangle"])
def test_black_collimation_is_no_unwritten_tail(outline, degrees, tmp_path):
    field = Image.new("1", (600, 600))
    getattr(ImageDraw.Draw(field), outline)((20, 30, 570, 520), *[40] * ("round" in outline), fill=1)
    stored = np.random.default_rng(0).integers(1, 4096, (600, 600), np.uint16)
    for sign in (1, -1):
        assert read_xray(save(image(stored * np.asarray(field.rotate(sign * degrees))), tmp_path))


@pytest.mark.parametrize("size", [(50_000_000, 1), (1, 50_000_000)])
def test_a_png_of_one_endless_line(size, tmp_path):
    data = bytearray(encoded(PICTURE, "PNG"))
    data[16:24] = struct.pack(">II", *size)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(UnreadableImage, match="limit for a side"):
        read_xray(tmp_path / "a.png")


def test_copy_that_was_allocated_but_not_filled(tmp_path):
    path = save(image(), tmp_path)
    path.write_bytes(path.read_bytes()[:300] + bytes(2_000_000))
    with pytest.raises(UnreadableImage):
        read_xray(path)


@pytest.mark.parametrize(
    ("name", "content", "outcome"),
    [
        ("notes.txt", b"call radiology", NotAnImage),
        ("Thumbs.db", b"\xd0\xcf\x11\xe0" + bytes(600), NotAnImage),
        (".gitkeep", b"", NotAnImage),
        ("._chest.dcm", b"\x00\x05\x16\x07" + bytes(200), NotAnImage),
        ("chest.DCM", b"<html>Not found</html>", UnreadableImage),
        ("chest.png", b"", UnreadableImage),
        ("chest.gif", encoded(PICTURE, "GIF"), UnreadableImage),
        ("IM000001", encoded(PICTURE, "WEBP"), UnreadableImage),
        ("1.2.840.5", encoded(PICTURE, "JPEG2000"), UnreadableImage),
        ("chest.nii.gz", gzip.compress(b"volume"), UnreadableImage),
        ("1.2.840.5.gz", gzip.compress(b"film"), UnreadableImage),
        ("studies.tar.gz", gzip.compress(b"films"), UnreadableImage),
        ("studies.7z", b"7z\xbc\xaf", UnreadableImage),
        ("download", b"PK\x03\x04", UnreadableImage),
        ("letter.docx", b"PK\x03\x04", NotAnImage),
        ("transfer.log.gz", gzip.compress(b"done"), NotAnImage),
        ("BMI", b"BMI of each patient, by ward", NotAnImage),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_name_decides_between_skip_and_refusal(name, content, outcome, tmp_path):
    (tmp_path / name).write_bytes(content)
    for read in (read_xray, read_header):
        with pytest.raises(outcome):
            read(tmp_path / name)


def test_report_is_not_an_image(tmp_path):
    dataset = image()
    del dataset[0x00280000:]
    dataset.SOPClassUID = dataset.file_meta.MediaStorageSOPClassUID = uid.EncapsulatedPDFStorage
    with pytest.raises(NotAnImage, match="Encapsulated PDF"):
        read_xray(save(dataset, tmp_path))


def test_named_pipe_is_skipped_and_a_missing_file_is_an_os_error(tmp_path):
    os.mkfifo(tmp_path / "pipe.dcm")
    with pytest.raises(NotAnImage):
        read_xray(tmp_path / "pipe.dcm")
    with pytest.raises(FileNotFoundError):
        read_xray(tmp_path / "gone.dcm")


def test_odd_values_reach_no_log(tmp_path, caplog, recwarn):
    path = save(image(SpecificCharacterSet="ISO_IR 100", StudyInstanceUID="1.2.3.4.5.67"), tmp_path)
    path.write_bytes(
        path.read_bytes().replace(b"1.2.3.4.5.67", b"Doe^Jane^Ann").replace(b"IR 100", b"IR 999")
    )
    assert error(path) < 0.1
    assert not caplog.records
    assert not recwarn


def test_import_is_light():
    check = "import sys, monai_siaug.xray; sys.exit(bool({'torch', 'monai', 'pandas'} & set(sys.modules)))"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_sample_cases(real_data):
    folder = real_data / "dicom-cases"
    expected = np.asarray(Image.open(folder / "expected.png"))
    for case in csv.DictReader((folder / "cases.csv").read_text().splitlines()):
        if case["expect"] == "same":
            pixels = read_xray(folder / case["file"]).pixels.reshape(*expected.shape, -1).mean(axis=2)
            assert np.abs(np.rint(pixels * 255) - expected).max() <= int(case["tolerance"]), case["file"]
        else:
            with pytest.raises(NotAnImage if case["expect"] == "skip" else UnreadableImage):
                read_xray(folder / case["file"])


@pytest.mark.parametrize("name", ["chest_j2k", "hip_jpeg_lossless"])
def test_vendor_files(name, real_data):
    xray = read_xray(real_data / f"dicom-real/{name}.dcm")
    expected = np.asarray(Image.open(real_data / f"dicom-real/{name}.png")).astype(float)
    # The references were reduced with a box filter that gives each old pixel wholly to one new one.
    boxed = Image.fromarray(xray.pixels * 255).resize((224, 224), Image.Resampling.BOX)
    assert np.abs(boxed - expected).max() < 2
    assert np.abs(xray.picture(224) - expected).mean() < 1
