"""The pixels of labelled images that are no image files: frames of a video, and LabelMe's embedded copies."""

import base64
import io
from collections.abc import Generator
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct
from PIL import Image

from passerby.arrays import Pixels
from passerby.detections import Frame
from passerby.errors import PasserbyError
from passerby.labels.parsing import json_of


class Embedded(Struct, rename="camel"):
    image_data: str


def embedded_image(file: Path) -> Image.Image:
    encoded = json_of(file, Embedded).image_data
    try:
        return Image.open(io.BytesIO(base64.b64decode(encoded)))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise PasserbyError(f"{file}: the image inside it cannot be read") from error


def frame_size(video: Path) -> tuple[int, int] | None:
    """The width and height of the frames as they are decoded, or None if they cannot be."""
    with suppress(PasserbyError), closing(VideoCursor()) as cursor:
        height, width = cursor.read(video, 1).shape[:2]
        return width, height
    return None


class VideoCursor:
    """Frames by number. It decodes forwards and never seeks, since only counting gives exact numbers."""

    def __init__(self) -> None:
        self._path: Path | None = None
        self._frames: Generator[Frame, None, None] | None = None
        self._number = 0

    def read(self, path: Path, number: int) -> Pixels:
        if self._frames is None or path != self._path or number <= self._number:
            from passerby.io.video import read_frames  # PyAV is slow to import, and stills need none

            self.close()
            self._path, self._frames, self._number = path, read_frames(path), 0
        for frame in self._frames:
            self._number = frame.number
            if frame.number == number:
                return frame.image
        raise PasserbyError(
            f"{path} has no frame {number}, which is labelled: it ends at frame {self._number}"
        )

    def close(self) -> None:
        if self._frames is not None:
            self._frames.close()
