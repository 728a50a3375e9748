"""The INRIA and Daimler pedestrian sets, in the layouts that their authors publish."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

from passerby.arrays import Pixels
from passerby.errors import PasserbyError

Split = Literal["Train", "Test"]
_SUFFIXES = {".png", ".jpg", ".pgm"}


def read_image(path: Path) -> Pixels:
    """(rows, columns, 3). Some of INRIA's files have an alpha channel, which is dropped."""
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB"))


def image_paths(folder: Path) -> list[Path]:
    paths = sorted(path for path in folder.glob("*") if path.suffix.lower() in _SUFFIXES)
    if not paths:
        raise PasserbyError(f"{folder} holds no images: unpack the data set there, or set --data")
    return paths


def _stack(folder: Path) -> Pixels:
    return np.stack([read_image(path) for path in image_paths(folder)])


def centre(windows: Pixels, shape: tuple[int, int]) -> Pixels:
    """The middle (rows, columns) of each window."""
    top, left = (windows.shape[1] - shape[0]) // 2, (windows.shape[2] - shape[1]) // 2
    return np.ascontiguousarray(windows[:, top : top + shape[0], left : left + shape[1]])


@dataclass(frozen=True)
class Inria:
    """Dalal and Triggs (2005), unpacked as `root`/INRIAPerson."""

    root: Path
    WINDOW = (128, 64)

    def positives(self, split: Split) -> Pixels:
        """People 96 px tall, centred in (2416, 160, 96, 3) for Train and (1126, 134, 70, 3) for Test.

        Neighbours are mirror images or come from one photograph: split by runs, never at random.
        """
        folder = "96X160H96" if split == "Train" else "70X134H96"
        return _stack(self.root / "INRIAPerson" / folder / split / "pos")

    def backgrounds(self, split: Split) -> list[Path]:
        """The person-free photographs."""
        return image_paths(self.root / "INRIAPerson" / split / "neg")


@dataclass(frozen=True)
class Daimler:
    """Munder and Gavrila (2006), with the base and the additional archives unpacked in `root`/daimler."""

    root: Path
    WINDOW = (36, 18)
    TRAINING = ("1", "2", "3")
    TEST = ("T1", "T2")

    def positives(self, *sets: str) -> Pixels:
        """(n, 36, 18, 3), grey. Each person appears many times: split by set, never at random."""
        return np.concatenate([_stack(self.root / "daimler" / name / "ped_examples") for name in sets])

    def negatives(self, *sets: str) -> Pixels:
        return np.concatenate([_stack(self.root / "daimler" / name / "non-ped_examples") for name in sets])

    def backgrounds(self, *sets: str) -> list[Path]:
        """The additional person-free scenes of training sets."""
        folders = (self.root / "daimler" / name / "add_non-ped_images" for name in sets)
        return [path for folder in folders for path in image_paths(folder)]
