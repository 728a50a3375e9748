"""Images as people have them, to upright 8-bit RGB."""

import io
import math
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from passerby.arrays import Pixels
from passerby.errors import PasserbyError
from passerby.io import bit_depth, jpeg
from passerby.io.encoded import Encoded, as_file, is_encoded, name_of
from passerby.io.files import VIDEO_SUFFIXES, StrPath, list_files
from passerby.io.levels import levels_of, stretched

ImageLike = Encoded | Image.Image | NDArray

MAX_PIXELS = 200_000_000
_HEIF_SUFFIXES = {".heic", ".heif", ".hif"}
IMAGE_SUFFIXES = _HEIF_SUFFIXES | {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".jp2", ".png", ".apng", ".webp", ".avif", ".gif"),
    *(".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".pnm", ".pbm", ".pfm"),
}

_ANIMATION_FORMATS = ("GIF", "PNG", "WEBP", "AVIF", "TIFF")
_NEVER_ANIMATED = {".jpg", ".jpeg", *VIDEO_SUFFIXES}
# Listing a large folder cannot wait for Pillow to open each PNG and WebP.
_SURELY_STILL = re.compile(rb"\x89PNG(?!.*acTL).*IDAT|RIFF....WEBPVP8[ L]", re.S)
_HEIF_BRANDS = {b"ftyp" + brand for brand in (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")}

_PILLOWS_OWN_LIMIT = 89_478_485
_limit_in_use = threading.RLock()

_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_STRIP = 1 << 20  # pixels


def as_rgb(image: ImageLike) -> Pixels:
    """A file, its bytes, a PIL image or an array as contiguous, upright RGB bytes. May be read-only."""
    if is_encoded(image):
        return read_reduced(image, lambda height: 1)[0]
    if isinstance(image, Image.Image):
        with _explained(getattr(image, "filename", "") or "the image"):
            check_size(*image.size)
            return from_pillow(image)
    if not hasattr(image, "__array__"):
        raise PasserbyError(f"an image must be a file, a PIL image or an array, not {type(image).__name__}")
    return _from_array(np.asarray(image))


def read_reduced(source: Encoded, shrink: Callable[[int], float]) -> tuple[Pixels, tuple[int, int]]:
    """A file's pixels and its full upright (width, height).

    `shrink` says, given the upright height, by how much the caller is going to shrink the image anyway.
    A JPEG is then decoded at 1/2, 1/4 or 1/8 of its size, which is several times faster.
    """
    with opened(source) as image:
        if _has_frames(image):
            raise PasserbyError("holds several frames, so it is a video: use detect_video")
        size = _upright_size(image)
        factor = shrink(size[1])
        if factor >= 2:
            image.draft(None, (math.ceil(image.width / factor), math.ceil(image.height / factor)))
        return from_pillow(image), size


def opacity(image: StrPath | Image.Image) -> Pixels:
    """The upright alpha channel, which `as_rgb` drops. All 255 for an image without one."""
    if not isinstance(image, Image.Image):
        with opened(image) as picture:
            return opacity(picture)
    return from_pillow(image.convert("RGBA").getchannel("A"))[..., 0]


def image_size(path: StrPath) -> tuple[int, int]:
    """The upright (width, height), from the file's header."""
    with opened(path, header_only=True) as image:
        return _upright_size(image)


def is_turned(path: StrPath) -> bool:
    """Whether EXIF turns or mirrors the stored pixels."""
    with opened(path, header_only=True) as image:
        return _exif_orientation(image) in _TO_UPRIGHT


def is_animation(path: Path) -> bool:
    """Whether it is an image file of several frames. False if it cannot be read."""
    if path.suffix.lower() not in _NEVER_ANIMATED and os.path.isfile(path):  # noqa: PTH113 (long names)
        with suppress(PasserbyError, OSError):
            with path.open("rb") as file:
                start = file.read(1024)
            if not _SURELY_STILL.match(start):
                with opened(path, header_only=True) as image:
                    return _has_frames(image)
    return False


def list_images(folder: StrPath) -> list[Path]:
    """The images in and below a folder, sorted by path."""
    return list_files(folder, IMAGE_SUFFIXES)


def check_size(width: int, height: int) -> None:
    if width * height >= MAX_PIXELS:
        raise PasserbyError(
            f"{width}x{height} is past the limit of {MAX_PIXELS // 10**6} megapixels: cut it into tiles"
        )


@contextmanager
def _explained(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises into one line that names the file."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # on damaged files Pillow raises anything from SyntaxError to struct.error
        if isinstance(error, PasserbyError):
            reason = str(error)
        elif isinstance(error, Image.DecompressionBombError | Image.DecompressionBombWarning):
            limit = MAX_PIXELS if Image.MAX_IMAGE_PIXELS == _PILLOWS_OWN_LIMIT else Image.MAX_IMAGE_PIXELS
            reason = f"past the limit of {(limit or 0) // 10**6} megapixels: cut it into tiles"
        elif isinstance(error, OSError) and error.strerror:
            reason = error.strerror
        else:
            reason = f"damaged or cut short ({' '.join(str(error).split())})"
        raise PasserbyError(f"{name}: {reason}") from error


@contextmanager
def opened(source: Encoded, *, header_only: bool = False) -> Iterator[Image.Image]:
    """The image, not yet decoded. Whatever goes wrong with it within the block is a `PasserbyError`."""
    name = name_of(source)
    with _explained(name), ExitStack() as stack:
        file = stack.enter_context(as_file(source))
        if not file.seekable():
            file = io.BytesIO(file.read())
        if not (start := file.read(12)):
            raise PasserbyError("the file is empty")
        if start[4:] in _HEIF_BRANDS or Path(name).suffix.lower() in _HEIF_SUFFIXES:
            _enable_heif()
        try:
            image = _identified(file, stack)
        except UnidentifiedImageError:
            if start[:4] not in bit_depth.TIFF_SIGNATURES:
                raise PasserbyError("not an image that can be read") from None
            image = _from_deep(*bit_depth.read_scientific_tiff(file, check_size))
        check_size(*image.size)
        if not header_only and image.format == "JPEG" and jpeg.lacks_end(file):
            image = Image.open(jpeg.completed(file))
        elif not header_only and bit_depth.is_deep_colour(image) and not _has_frames(image):
            image = _from_deep(bit_depth.read_deep_colour(file, str(image.format)), _exif_orientation(image))
        yield image


def _identified(file: BinaryIO, stack: ExitStack) -> Image.Image:
    """Pillow has one size limit for the whole program. It is raised only while an image needs it."""
    with suppress(Image.DecompressionBombError, Image.DecompressionBombWarning):
        image = Image.open(file)
        if image.width * image.height <= _PILLOWS_OWN_LIMIT:
            return image
    stack.enter_context(_limit_in_use)
    if Image.MAX_IMAGE_PIXELS == _PILLOWS_OWN_LIMIT:  # a limit that the application chose stays
        stack.callback(setattr, Image, "MAX_IMAGE_PIXELS", _PILLOWS_OWN_LIMIT)
        Image.MAX_IMAGE_PIXELS = MAX_PIXELS
    return Image.open(file)


def _has_frames(image: Image.Image) -> bool:
    """Further pictures in a JPEG are previews and depth maps. So are a TIFF's, if they have another size."""
    if image.format not in _ANIMATION_FORMATS or not getattr(image, "is_animated", False):
        return False
    if image.format != "TIFF":
        return True
    first = image.size, image.mode
    try:
        image.seek(1)
        return (image.size, image.mode) == first
    except SyntaxError:  # a kind of page that Pillow does not know, such as a GeoTIFF's mask
        return False
    finally:
        image.seek(0)


def _from_deep(values: NDArray, orientation: int) -> Image.Image:
    image = Image.fromarray(_from_array(values))
    return image.transpose(_TO_UPRIGHT[orientation]) if orientation in _TO_UPRIGHT else image


def _enable_heif() -> None:
    try:
        from pillow_heif import register_heif_opener
    except ModuleNotFoundError:
        raise PasserbyError("HEIC images need one more package: run pip install pillow-heif") from None
    register_heif_opener()


def _orientation(image: Image.Image) -> int:
    return 1 if image.format == "TIFF" else _exif_orientation(image)  # Pillow turns a TIFF itself


def _exif_orientation(image: Image.Image) -> int:
    try:
        # PNG's own getexif would decode the whole image.
        return int(Image.Image.getexif(image).get(ExifTags.Base.Orientation, 1))
    except (SyntaxError, ValueError, TypeError):  # viewers show an image with damaged EXIF as it is stored
        return 1


def _upright_size(image: Image.Image) -> tuple[int, int]:
    return (image.height, image.width) if _orientation(image) in (5, 6, 7, 8) else image.size


def _to_bytes(values: NDArray) -> Pixels:
    return values if values.dtype == np.uint8 else stretched(values, levels_of(values))


def from_pillow(image: Image.Image, to_bytes: Callable[[NDArray], Pixels] = _to_bytes) -> Pixels:
    """Its present frame. `to_bytes` is for grey of more than eight bits."""
    turn = _TO_UPRIGHT.get(_orientation(image))
    image.load()
    if image.mode.startswith(("I", "F")):
        image = Image.fromarray(to_bytes(np.asarray(image)))
    if turn is not None:
        image = image.transpose(turn)
    if image.mode in ("P", "PA"):
        image = image.convert("RGBA")  # straight to RGB, Pillow warns of the transparency that it drops
    if image.width * image.height <= _STRIP:
        return _rgb_array(image)
    # Exported whole, the image would be held twice more, and pass through memory rather than the cache.
    pixels = np.empty((image.height, image.width, 3), np.uint8)
    rows = max(1, _STRIP // 8 // image.width)
    for top in range(0, image.height, rows):
        pixels[top : top + rows] = _rgb_array(
            image.crop((0, top, image.width, min(top + rows, image.height)))
        )
    return pixels


def _rgb_array(image: Image.Image) -> Pixels:
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def _from_array(array: NDArray) -> Pixels:
    if array.dtype.kind not in "buif":
        raise PasserbyError(f"an image array must hold real numbers, not {array.dtype}")
    if array.ndim == 3 and array.shape[2] > 4 >= array.shape[0]:
        raise PasserbyError(
            f"the array of shape {array.shape} has its channels first: pass array.transpose(1, 2, 0)"
        )
    if array.ndim not in (2, 3) or (array.ndim == 3 and array.shape[2] > 4) or not array.size:
        raise PasserbyError(
            f"an image array must be (rows, columns) or (rows, columns, 1 to 4 channels), not {array.shape}"
        )
    check_size(array.shape[1], array.shape[0])
    if array.ndim == 3:
        array = array[..., :3] if array.shape[2] >= 3 else array[..., 0]
    array = _to_bytes(array)
    if array.ndim == 3 and array.strides[1:] == (3, 1):
        return np.ascontiguousarray(array)
    # NumPy copies a plane at a time several times faster than it copies runs of three bytes.
    pixels = np.empty((*array.shape[:2], 3), np.uint8)
    for channel in range(3):
        pixels[..., channel] = array if array.ndim == 2 else array[..., channel]
    return pixels
