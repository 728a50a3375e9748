"""Speed beside other detectors, on more threads, on a fixed camera, and stage by stage."""

import json
import math
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from benchmarks import spd
from benchmarks.common import (
    NEAR,
    Table,
    command,
    crowd,
    data,
    duration,
    empty_frames,
    exhaust,
    hog,
    labelled,
    mosaic,
    python,
    seconds,
    sized,
    write_video,
)
from benchmarks.peers import PEERS, YOLOX
from passerby import Detector, Model
from passerby.arrays import Pixels
from passerby.detection import search
from passerby.detection.pyramid import Pyramid
from passerby.io.video import count_frames, read_frames
from passerby.nets.graph import Graph
from passerby.resample import resized
from passerby.simd.dot import BLOCK, VECTORS, block_product
from passerby.simd.jit import kernel
from passerby.simd.lanes import store
from passerby.simd.memory import aligned_copy

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}


def _frames() -> list[Pixels]:
    return [
        sized(pixels, 640, 480) for folder in ("pets/near", "fudan") for pixels in labelled(folder)[1][::2]
    ]


def _on_avx2(function: Callable[[], list[float]]) -> list[float]:
    """The function's figures, from a process whose kernels are compiled for AVX2 alone."""
    code = f"from {function.__module__} import {function.__name__} as timed; print(timed())"
    return json.loads(python("-c", code, NUMBA_CACHE_DIR=_avx2_cache().name, **AVX2).output)


@cache
def _avx2_cache() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory()


def _a_frame(find: Callable[[Pixels], Any], frames: list[Pixels], repeats: int = 2) -> float:
    find(frames[0])
    return seconds(lambda: exhaust(map(find, frames)), repeats) / len(frames)


def frame_times() -> list[float]:
    """HOG, then passerby from 100 px and from 12 px."""
    frames = _frames()
    ours = [_a_frame(Detector(min_height=low, threads=1).detect, frames, 3) for low in (100, 12)]
    return [_a_frame(hog(), frames, 1), *ours]


def beside_others() -> Table:
    (their, near, far), (narrow_their, *narrow) = frame_times(), _on_avx2(frame_times)
    peers = {peer.name: peer.detect for peer in PEERS} | {
        f"{YOLOX.name}, enlarged 2x": partial(YOLOX.detect, zoom=2)
    }
    others = {"OpenCV HOG": their} | {name: _a_frame(find, _frames()[::2]) for name, find in peers.items()}
    return [
        ["640x480, one thread", "A frame", "passerby from 100 px", "From 12 px"],
        ["passerby", "", duration(near), duration(far)],
        *([name, duration(own), f"{own / near:.1f}x", f"{own / far:.2g}x"] for name, own in others.items()),
        ["passerby on AVX2 alone", "", *map(duration, narrow)],
        [
            "OpenCV HOG, against that",
            duration(narrow_their),
            *(f"**{narrow_their / own:.1f}x**" for own in narrow),
        ],
    ]


def video_times() -> list[float]:
    """A busy video searched whole and as a fixed camera's; an empty one decoded, and as a fixed camera's."""
    detector, busy = Detector(min_height=12, threads=1), data() / NEAR.video

    def cost(frames: Callable[[], Iterable[Any]], count: int, repeats: int) -> float:
        return seconds(lambda: exhaust(islice(frames(), count)), repeats) / count

    with tempfile.TemporaryDirectory() as scratch:
        empty = write_video(Path(scratch, "empty.mp4"), empty_frames(1000))
        return [
            cost(partial(detector.detect_video, busy), 200, 1),
            cost(partial(detector.detect_video, busy, fixed_camera=True), 795, 2),
            cost(partial(read_frames, empty, ahead=False), 1000, 3),
            cost(partial(detector.detect_video, empty, fixed_camera=True), 1000, 3),
        ]


def fixed_camera() -> Table:
    def cells(whole: float, fixed: float, decoding: float, still: float) -> list[str]:
        busy = duration(whole), f"{duration(fixed)}, **{whole / fixed:.1f}x** as fast"
        return [*busy, duration(decoding), f"{duration(still)}, **{still / decoding:.2f}x** as long"]

    names = (
        "PETS, every frame searched whole",
        "PETS, `--fixed-camera`",
        "Nothing moves, decoding alone",
        "Nothing moves, `--fixed-camera`",
    )
    columns = cells(*video_times()), cells(*_on_avx2(video_times))
    return [
        ["A frame of 768x576 from 12 px, one thread", "This processor", "AVX2 alone"],
        *zip(names, *columns, strict=True),
    ]


def crowd_times() -> list[float]:
    detector, shape = Detector(threads=1), (1080, 1920, 3)
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    return [
        _a_frame(detector.detect, [pixels], 5) for pixels in (np.full(shape, 120, np.uint8), crowd(), noise)
    ]


def tangent_ratios() -> list[float]:
    return [spd.tangent_speedup(dtype) for dtype in (np.float32, np.float64)]


def budgets() -> Table:
    def cells(times: list[float], ratios: list[float]) -> list[str]:
        return [*(f"{own / times[0]:.2f}x" for own in times[1:]), *(f"{ratio:.0f}x" for ratio in ratios)]

    names = (
        "A crowd of some 600 at 1080p, against the time of an empty frame",
        "Pure noise, against the same",
        "`tangent_vectors` of 8x8 in float32, against the speed of pyRiemann",
        "In float64",
    )
    columns = cells(crowd_times(), tangent_ratios()), cells(_on_avx2(crowd_times), _on_avx2(tangent_ratios))
    return [["One thread", "This processor", "AVX2 alone"], *zip(names, *columns, strict=True)]


def threads() -> Table:
    large = mosaic(3840, 2160)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "photos")
        folder.mkdir()
        for index, pixels in enumerate(_frames() * 12):
            Image.fromarray(pixels).save(folder / f"{index}.jpg", quality=90)

        def detect(source: Path, count: int) -> None:
            command("detect", source, "-o", Path(scratch, "out.csv"), "--fresh", "--threads", count)

        work: dict[str, Callable[[int], Any]] = {
            "One 4K frame from 12 px (API)": lambda count: Detector(min_height=12, threads=count).detect(
                large
            ),
            f"A folder of {index + 1} JPEG files (command)": partial(detect, folder),
            "A video of 795 frames (API)": lambda count: exhaust(
                Detector(threads=count).detect_video(data() / NEAR.video)
            ),
            "The same video (command)": partial(detect, data() / NEAR.video),
        }
        times = {
            name: [seconds(partial(run, count), 7 if "4K" in name else 2) for count in (1, 2)]
            for name, run in work.items()
        }
    rows = (
        [name, duration(one), duration(two), f"**{one / two:.2f}x**"] for name, (one, two) in times.items()
    )
    return [["", "One thread", "Two threads", "Speed-up"], *rows]


def _stage_times(frames: list[Pixels], low: float) -> Counter[str]:
    model, spent = Model.bundled(), Counter[str]()

    def timed(name: str, call: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        result = call(*arguments)
        spent[name] += (time.perf_counter() - start) / len(frames)  # type: ignore[assignment]
        return result

    for pixels in frames:
        pyramid = Pyramid(pixels)
        timed("Octaves", pyramid.octave, 5)
        found = timed("Levels and dense network", search.proposed, model, pyramid, low, math.inf)
        found = timed("Rescoring", search.rescored, model, pyramid, found)
        found = timed("Covariance cascade", search.verified, model, pyramid, found)
        timed(
            "Fusing and merging",
            lambda found: search.merged(model, found, search.log_odds(model, found)),
            found,
        )
    return spent


def stages() -> Table:
    frames, video = _frames(), data() / NEAR.video
    _stage_times(frames[:2], 12)
    near, far = (_stage_times(frames, low) for low in (100, 12))
    decoding = duration(seconds(lambda: exhaust(read_frames(video)), 2) / (count_frames(video) or 1))
    rows = ([name, duration(near[name]), duration(far[name])] for name in near)
    return [
        ["640x480, one thread", "From 100 px", "From 12 px"],
        ["Decoding (768x576 MPEG-4)", decoding, decoding],
        *rows,
    ]


@kernel
def _peak(values: Any, starts: Any, taps: Any, weights: Any, rounds: int) -> None:
    """The inner loop on operands that stay in the first-level cache: all that the core can do."""
    for _ in range(rounds):
        sums = block_product(values, starts, 0, taps, weights, VECTORS, True)
        joined = sums[0]
        for index in range(1, len(sums)):
            joined += sums[index]
        store(values, 496, joined)


def _multiply_adds(graph: Graph) -> float:
    """For each pixel of a large image."""
    return sum(
        math.prod(graph.weight_shape(layer)) / (graph.strides[layer.name] / layer.pool) ** 2
        for layer in graph
    )


def kernels() -> Table:
    model, taps, rounds = Model.bundled(), 128, 2000
    operands = np.ones(512, np.int32), np.arange(BLOCK, dtype=np.uint32), np.arange(taps, dtype=np.uint32)
    weights = aligned_copy(np.ones((taps, 16 * VECTORS), np.int32))
    peak = rounds * BLOCK * weights.size * 4 / seconds(lambda: _peak(*operands, weights, rounds), 50)
    rows = [["The core's limit for 8-bit products", f"{peak / 1e9:.0f} G multiply-adds/s", "100%"]]
    for name, network, shape in (
        ("Dense network", model.proposer.network, (1, 480, 640)),
        ("Rescorer", model.rescorer.network, (16, *model.rescorer.window.shape)),
    ):
        products = math.prod(shape) * _multiply_adds(network.graph)
        rate = products / seconds(partial(network, np.ones((*shape, 4), np.uint8)), 20)
        rows.append([name, f"{rate / 1e9:.0f} G multiply-adds/s", f"{rate / peak:.0%}"])
    frame = mosaic(3840, 2160)
    shrinking, copying = seconds(lambda: resized(frame, (1080, 1920)), 5), seconds(frame.copy, 5)
    rows.append(
        [
            "Halving a 4K frame, against copying it",
            f"{frame.size / shrinking / 1e9:.1f} GB/s",
            f"{copying / shrinking:.0%}",
        ]
    )
    return [["Kernel", "Rate", "Of the limit"], *rows]
