"""Cutting the search of one level into pieces of work."""

import math
from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from passerby.detection.areas import Areas
from passerby.detection.scales import INSIDE, Level
from passerby.nets.graph import Graph
from passerby.nets.network import Region

LARGEST = 1536  # pixels a side, which bounds the memory
LEAST_SHARED = 250_000  # pixels; in smaller parts, threads would mostly repeat each other's surroundings
CONTEXT = 10  # pixels around a self-contained area


class Tile(NamedTuple):
    level: Level
    bounds: Region  # what the network takes for the whole image, in the level's pixels
    wanted: dict[str, Region]  # the cells of each output


def _hull(first: Region, second: Region) -> Region:
    top, left = min(first[0], second[0]), min(first[1], second[1])
    return top, left, max(first[2], second[2]), max(first[3], second[3])


def _shared(first: Region, second: Region) -> Region:
    top, left = max(first[0], second[0]), max(first[1], second[1])
    return top, left, min(first[2], second[2]), min(first[3], second[3])


def _near(first: Region, second: Region) -> bool:
    gap = max(first[0] - second[2], second[0] - first[2], first[1] - second[3], second[1] - first[3])
    return gap < 4 * CONTEXT


def _clusters(level: Level, areas: Areas, rows: int, columns: int) -> list[tuple[Region, dict[str, Region]]]:
    """Neighbouring areas joined, each with the part of it that each head must search."""
    clusters: list[tuple[Region, dict[str, Region]]] = []
    suited = (areas.least <= level.most) & (areas.most >= level.least)
    listed = np.column_stack([areas.boxes, areas.least, areas.most])[suited] * level.zoom
    for left, top, right, bottom, least, most in listed.tolist():
        region = _shared((int(top), int(left), math.ceil(bottom), math.ceil(right)), (0, 0, rows, columns))
        bands = [band for band in level.bands if least <= band.most and most >= band.least]
        if areas.self_contained and bands and most * INSIDE <= bands[0].most:
            bands = bands[:1]  # on a small area, the coarser head's many weights cost more than its cells
        parts = {band.output: region for band in bands}
        if not parts or region[0] >= region[2] or region[1] >= region[3]:
            continue
        while neighbour := next((each for each in clusters if _near(each[0], region)), None):
            clusters.remove(neighbour)
            region = _hull(region, neighbour[0])
            parts |= {name: _hull(own, parts.get(name, own)) for name, own in neighbour[1].items()}
        clusters.append((region, parts))
    return clusters


def _pieces(region: Region, grain: int, threads: int) -> Iterator[Region]:
    """Cuts fall between the coarsest cells, so that no cell is in two pieces."""
    sides = region[2] - region[0], region[3] - region[1]
    if max(sides) <= LARGEST and (threads == 1 or math.prod(sides) <= LEAST_SHARED):
        yield region
        return
    counts = [-(-side // LARGEST) for side in sides]
    longer = int(sides[1] / counts[1] > sides[0] / counts[0])
    while math.prod(counts) % threads and math.prod(sides) / math.prod(counts) > LEAST_SHARED:
        counts[longer] += 1

    def cuts(start: int, side: int, count: int) -> list[int]:
        inner = (round((start + side * index / count) / grain) * grain for index in range(1, count))
        return [start, *inner, start + side]

    for (top, bottom), (left, right) in product(*map(pairwise, map(cuts, region[:2], sides, counts))):
        yield top, left, bottom, right


def _cells(region: Region, stride: int) -> Region:
    top, left, bottom, right = region
    return top // stride, left // stride, -(-bottom // stride), -(-right // stride)


def tiles(graph: Graph, level: Level, areas: Areas, frame: tuple[int, int], threads: int) -> Iterator[Tile]:
    rows, columns = (max(round(side * level.zoom), 1) for side in frame)
    grain, (more_rows, more_columns) = max(graph.strides.values()), graph.margins[level.bands[0].output]
    for region, parts in _clusters(level, areas, rows, columns):
        top, left, bottom, right = 0, 0, rows, columns
        if areas.self_contained:
            top, left = (max(side - CONTEXT, 0) // grain * grain for side in region[:2])
            bottom, right = min(region[2] + CONTEXT, rows), min(region[3] + CONTEXT, columns)
        for piece in _pieces(region, grain, threads):
            wanted = {name: _cells(_shared(own, piece), graph.strides[name]) for name, own in parts.items()}
            yield Tile(level, (top, left, bottom + more_rows, right + more_columns), wanted)
