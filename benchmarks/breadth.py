"""Every kind and size of input, through the API and through the command."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks.common import (
    NEAR,
    Table,
    command,
    crowd,
    data,
    duration,
    exhaust,
    labelled,
    mosaic,
    seconds,
    sized,
)
from benchmarks.evaluation import write_files
from passerby import Detector, evaluate, sample
from passerby.arrays import Pixels


def _row(
    name: str, api: Callable[[], Any] | None, *arguments: Any, repeats: int = 2, **environment: str
) -> list[str]:
    finished = min(command(*arguments, **environment) for _ in range(repeats))
    return [
        name,
        duration(seconds(api, repeats)) if api else "",
        duration(finished.seconds),
        f"{finished.megabytes:.0f} MB",
    ]


def _images() -> dict[str, tuple[Pixels, int | None]]:
    street, rng = labelled("fudan")[1][0], np.random.default_rng(0)
    huge = mosaic(8660, 5774)
    return {
        "Thumbnail, 160x120": (sized(street, 160, 120), None),
        "640x480": (sized(street, 640, 480), None),
        "1080p": (mosaic(1920, 1080), None),
        "1080p, empty": (np.full((1080, 1920, 3), 120, np.uint8), None),
        "1080p, a crowd of some 600": (crowd(), None),
        "1080p, pure noise": (rng.integers(0, 256, (1080, 1920, 3), np.uint8), None),
        "4K": (mosaic(3840, 2160), None),
        "4K from 36 px": (mosaic(3840, 2160), 36),
        "50 megapixels": (huge, None),
        "50 megapixels from 100 px": (huge, 100),
    }


def breadth() -> Table:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        out = "-o", folder / "out.csv", "--fresh"
        rows = [
            _row("`--help`", None, "--help", repeats=5),
            _row(
                "First run, with compilation",
                None,
                "detect",
                sample.PICTURE,
                repeats=1,
                NUMBA_CACHE_DIR=scratch,
            ),
        ]
        for name, (pixels, low) in _images().items():
            Image.fromarray(pixels).save(folder / "image.jpg", quality=90)
            api, options = (
                partial(Detector(min_height=low).detect, pixels),
                ["--min-height", low] if low else [],
            )
            rows.append(_row(name, api, "detect", folder / "image.jpg", *out, *options))

        (folder / "small").mkdir()
        small, detector = (
            [Image.fromarray(sized(pixels, 96, 72)) for pixels in labelled("fudan")[1]],
            Detector(),
        )
        files = [folder / f"small/{index}.jpg" for index in range(10_000)]
        for index, file in enumerate(files):
            small[index % len(small)].save(file)
        name = "10,000 files of 96x72"
        rows.append(
            _row(
                name,
                lambda: exhaust(map(detector.detect, files)),
                "detect",
                folder / "small",
                *out,
                repeats=1,
            )
        )

        video = data() / NEAR.video
        for flags in ([], ["--fixed-camera"], ["--fixed-camera", "--track"]):
            frames = detector.detect_video(video, fixed_camera=bool(flags), track="--track" in flags)
            name = ", ".join(["Video, 795 frames of 768x576", *(f"`{flag}`" for flag in flags)])
            rows.append(_row(name, partial(exhaust, frames), "detect", video, *out, *flags, repeats=1))

        truth, results = write_files(folder, 1_000_000)
        rows.append(
            _row(
                "`evaluate`, a million boxes",
                partial(evaluate, truth, results),
                "evaluate",
                truth,
                "--results",
                results,
            )
        )
    return [["Two threads, default options", "API", "Command", "Command's memory"], *rows]
