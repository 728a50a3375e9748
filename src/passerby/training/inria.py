"""The training half of the INRIA Person data set, which the bundled model learns from."""

import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from passerby import boxes
from passerby.errors import PasserbyError
from passerby.io.images import as_rgb, list_images
from passerby.training.scenes import Scene, Scenes

HELD_OUT_ONE_IN = 10
# A box at the window's very centre cuts the top of the head, so it is a little higher.
PERSON = Scene(boxes.around(np.array([[48.0, 78.7]]), np.array([96.0]), 0.41), cropped=True)


def _scenes(people: Sequence[Path], empty: Sequence[Path]) -> Scenes:
    paths = [*people, *empty]
    return Scenes(
        [PERSON] * len(people) + [Scene()] * len(empty),
        lambda chosen: (as_rgb(paths[i]) for i in chosen),
        Scenes.stamp(paths),
    )


def _is_held_out(path: Path) -> bool:
    """By source photograph, so that mirrored copies and neighbours in one picture stay together."""
    return zlib.crc32(re.sub(r"(?<=\d)[a-z]+$", "", path.stem).encode()) % HELD_OUT_ONE_IN == 0


def read_inria(data: Path) -> tuple[Scenes, Scenes]:
    """Scenes to train on, and scenes to calibrate on."""
    folders = data / "INRIAPerson/96X160H96/Train/pos", data / "INRIAPerson/Train/neg"
    for folder in folders:
        if not folder.is_dir():
            raise PasserbyError(f"{folder}: no such folder; the data folder must hold INRIAPerson")
    listed = [list_images(folder) for folder in folders]
    training, held_out = (
        [[path for path in paths if _is_held_out(path) == side] for paths in listed] for side in (False, True)
    )
    return _scenes(*training), _scenes(*held_out)
