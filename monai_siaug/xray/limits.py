"""Size limits, checked before anything is decoded. A large radiograph has 18 million pixels."""

from monai_siaug.xray.errors import UnreadableImage

MAX_PIXELS = 100_000_000
MAX_SIDE = 65_535  # as in DICOM and JPEG
MAX_BYTES = 512 * 2**20


def check_pixels(rows: int, columns: int, frames: int = 1) -> None:
    size = f"{rows} x {columns}" + (f" x {frames}" if frames > 1 else "")
    if min(rows, columns) < 1:
        raise UnreadableImage(f"the image is empty: {size} pixels")
    if max(rows, columns) > MAX_SIDE:
        raise UnreadableImage(f"too large: {size} pixels, and the limit for a side is {MAX_SIDE:,}")
    if rows * columns * frames > MAX_PIXELS:
        raise UnreadableImage(f"too large: {size} pixels, and the limit is {MAX_PIXELS:,}")


def check_bytes(count: int) -> None:
    if count > MAX_BYTES:
        raise UnreadableImage(f"too large: the data exceeds the limit of {MAX_BYTES // 2**20} MiB")
