"""The data, the peer and the stopwatch."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from PIL import Image

from passerby.arrays import Pixels
from passerby.labels import Labels, read_labels

Table = list[Sequence[str]]  # the first row is the heading


class Scene(NamedTuple):
    title: str
    folder: str
    min_height: int
    iou: float
    video: str = ""
    every: int = 1  # frames; neighbours in a video say the same


FUDAN, NEAR, FAR = (
    Scene("Street photographs", "fudan", 100, 0.5),
    Scene("A campus camera", "pets/near", 50, 0.5, "pets/full.avi"),
    Scene("People of 11 to 31 px", "pets/far", 10, 0.25, "pets/far.mkv"),
)
OVERHEAD = Scene("From the ceiling", "overhead", 10, 0.25, every=3)
SCENES = (
    FUDAN,
    NEAR,
    Scene("People who cross one another", "campus", 100, 0.5),
    Scene("Everyday pictures, with animals", "voc", 50, 0.5),
    Scene("A street at night", "night", 100, 0.5),
    OVERHEAD,
    FAR,
    Scene("Tiny people on beaches", "beach", 10, 0.25),
)
THERMAL = Scene("Thermal, from a drone", "hit-uav/test", 10, 0.25)


def data() -> Path:
    if "PASSERBY_DATA" not in os.environ:
        sys.exit("error: set PASSERBY_DATA to the folder of data sets that docs/contributing.md describes")
    return Path(os.environ["PASSERBY_DATA"])


@cache
def labelled(folder: str, every: int = 1) -> tuple[Labels, list[Pixels]]:
    labels = read_labels(data() / folder / "truth.json", verbatim=True)
    labels = labels.subset(labels.images[::every])
    return labels, list(labels.pixels())


def sized(pixels: Pixels, width: int, height: int) -> Pixels:
    return np.asarray(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR))


def mosaic(width: int, height: int) -> Pixels:
    """Street photographs side by side at their own scale, so that a large frame has detail all over."""
    canvas, photographs = Image.new("RGB", (width, height)), labelled("fudan")[1]
    places = [(x, y) for y in range(0, height, 360) for x in range(0, width, 480)]
    for index, place in enumerate(places):
        canvas.paste(Image.fromarray(sized(photographs[index % len(photographs)], 480, 360)), place)
    return np.asarray(canvas)


def crowd() -> Pixels:
    """Some 600 people at 1080p."""
    return np.tile(sized(labelled(NEAR.folder)[1][73][130:400], 256, 90), (12, 8, 1))[:, :1920].copy()


def write_video(path: Path, frames: Iterable[Pixels], rate: int = 25) -> Path:
    """As H.264, with a key frame every two seconds, as recorders do."""
    with av.open(path, "w") as file:
        stream = file.add_stream("libx264", rate, options={"preset": "veryfast", "g": str(2 * rate)})
        for index, pixels in enumerate(frames):
            if not index:
                stream.height, stream.width = pixels.shape[:2]
            file.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        file.mux(stream.encode())
    return path


def empty_frames(count: int) -> Iterator[Pixels]:
    """The campus camera without its people, and with a sensor's noise."""
    scenery, rng = np.median(labelled(NEAR.folder)[1][::4], axis=0), np.random.default_rng(0)
    noisy = [(scenery + rng.normal(0, 2, scenery.shape)).clip(0, 255).astype(np.uint8) for _ in range(7)]
    return (noisy[index] for index in rng.integers(len(noisy), size=count))


def hog() -> Callable[[Pixels], Any]:
    """OpenCV's people detector on one thread, which finds people of 96 px and up."""
    cv2.setNumThreads(1)
    descriptor = cv2.HOGDescriptor()
    descriptor.setSVMDetector(cv2.HOGDescriptor.getDefaultPeopleDetector())
    return lambda pixels: descriptor.detectMultiScale(pixels, winStride=(8, 8), scale=1.05)


def seconds(call: Callable[[], Any], repeats: int = 3) -> float:
    """The best wall time."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def exhaust(items: Iterable[Any]) -> None:
    for _ in items:
        pass


class Finished(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def python(*arguments: Any, **environment: str) -> Finished:
    """Run Python as a process of its own. GNU time reports its peak memory, untainted by this process's."""
    with tempfile.NamedTemporaryFile("r") as usage:
        line = ["time", "-f", "%M", "-o", usage.name, sys.executable, *map(str, arguments)]
        start = time.perf_counter()
        done = subprocess.run(line, env=os.environ | environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(done.stderr)
        return Finished(time.perf_counter() - start, int(usage.read()) / 1024, done.stdout)


def command(*arguments: Any, **environment: str) -> Finished:
    return python(Path(sys.executable).with_name("passerby"), *arguments, **environment)


def duration(time: float) -> str:
    return f"{time:.3g} s" if time >= 1 else f"{time * 1000:.3g} ms"
