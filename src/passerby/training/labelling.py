"""A fixed camera's labels, from a teacher, the scenery and tracks. What stays in doubt is ignored."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from passerby import boxes
from passerby.arrays import Boxes, Flags
from passerby.detection.fixed_camera import MOVING
from passerby.detection.merging import leaders
from passerby.detections import Detections, Frame
from passerby.io.images import as_rgb
from passerby.labels.labelled import LabelledImage, no_boxes
from passerby.tracking.tracker import Tracker
from passerby.training.footage import Run, Scenery, pixels_of
from passerby.training.progress import Advance
from passerby.training.teachers import Teacher
from passerby.workers import in_order

# A teacher's log-odds
BEYOND_DOUBT = 2.0
SURE, FAINT = 0.0, -2.5  # for something that moves to be a person, or worth following
POSSIBLE, POSSIBLE_RIGID = -1.5, 1.5  # for something still to be ignored: if it stirs, and if it never does
STIRRING = 0.08  # the share of its box that has changed
WITHIN = 0.7  # a box with this share inside a better one is a part of that person
CARRIED = 2.0  # seconds for which sure sightings vouch for the rest of their track
TRAVEL = 0.25  # of its size, which a track must go
STANDING = 0.05  # a still candidate in this share of the frames is ignored in all of them


@dataclass(frozen=True)
class _Sighting:
    """What one frame shows."""

    image: LabelledImage
    time: float
    scenery: Scenery
    followed: Detections
    still: Boxes


def _sighted(
    teacher: Teacher, image: LabelledImage, time: float, sceneries: list[Scenery]
) -> _Sighting | None:
    """None where the light or the view is like that of no scenery, so that nothing can be told to move."""
    pixels = pixels_of(image)
    compared = ((scenery.against(pixels), scenery) for scenery in sceneries)
    usable = [(own, scenery) for own, scenery in compared if not own.upheaval]
    if not usable:
        return None
    # The first is made from longer, so fewer people linger in it. It serves unless the light has changed.
    background, scenery = usable[0 if usable[0][0].changed_share < 2 * usable[-1][0].changed_share else -1]
    people, odds = teacher(pixels, background.patches(scenery.low))
    people = boxes.clipped(people, *pixels.shape[1::-1])
    order = np.argsort(-odds, kind="stable")
    order = order[(odds[order] >= FAINT) & (boxes.areas(people[order]) > 0)]
    people, odds = people[order], odds[order]
    apart = (leaders(people, 1.0, WITHIN) == np.arange(len(people))) | (odds >= BEYOND_DOUBT)
    changed = background.changed(people)
    followed = (changed >= MOVING) | (teacher.trusts_still & (odds >= BEYOND_DOUBT))
    possible = odds >= np.where((changed >= STIRRING) | teacher.trusts_still, POSSIBLE, POSSIBLE_RIGID)
    found = Detections(people, expit(odds))
    return _Sighting(image, time, scenery, found[apart & followed], people[apart & ~followed & possible])


def _vouched(sightings: Sequence[_Sighting], must_travel: bool) -> list[tuple[Boxes, Flags]]:
    """Each frame's tracked boxes, gaps filled, and which of them have sure sightings before or after."""
    frames = (Frame(0, each.time, pixels_of(each.image), each.followed) for each in sightings)
    tracked = [frame.detections for frame in Tracker(threshold=0, min_duration=0).follow(frames)]
    counts = [len(found) for found in tracked]
    people = np.concatenate([found.xyxy for found in tracked])
    odds = logit(np.concatenate([found.confidence for found in tracked]))
    ids = np.concatenate([np.asarray(found.track_id) for found in tracked])
    times, vouched = np.repeat([each.time for each in sightings], counts), np.zeros(len(ids), bool)
    for own in (np.flatnonzero(ids == track) for track in np.unique(ids[odds >= SURE])):
        # A flag or a screen changes too, but stays where it is.
        path = np.quantile(boxes.centres(people[own]), [0.1, 0.9], axis=0)
        travels = math.dist(*path) >= TRAVEL * np.median(boxes.sizes(people[own]))
        if travels or not must_travel:
            vouched[own] = (np.abs(times[own, None] - times[own[odds[own] >= SURE]]) <= CARRIED).sum(
                axis=1
            ) >= 2
        # Frames may be too far apart for tracks.
        vouched[own] |= (odds[own] >= BEYOND_DOUBT) & (travels or len(own) == 1)
    cuts = np.cumsum(counts)[:-1]
    return list(zip(np.split(people, cuts), np.split(vouched, cuts), strict=True))


def _unexplained(sighting: _Sighting, people: Boxes) -> Boxes:
    """What differs from the scenery besides these people."""
    roomy = people + 0.1 * boxes.sizes(people)[:, None] * [-1, -1, 1, 1]
    return sighting.scenery.against(pixels_of(sighting.image)).patches(sighting.scenery.low, besides=roomy)


def _standing(sightings: Sequence[_Sighting], usual: Scenery) -> Boxes:
    """Where someone may have stood for so long that they became scenery, or are missed in some frames."""
    still = np.vstack([each.still for each in sightings])
    recurring = still[
        np.bincount(leaders(still, 0.6), minlength=len(still)) >= max(STANDING * len(sightings), 2)
    ]
    # Both ends of the footage agree, and the middle does not: someone came, stayed and went.
    first, last = (usual.against(pixels_of(each.image)) for each in (sightings[0], sightings[-1]))
    stayed = no_boxes() if first.upheaval or last.upheaval else first.patches(usual.low)
    return np.vstack([recurring, stayed[last.changed(stayed) >= MOVING]])


def labelled(
    runs: Sequence[Run], teacher: Teacher, low: float, threads: int, advance: Advance
) -> list[LabelledImage]:
    """The runs' frames with their people. `advance` is told how many the teacher has seen."""
    usual, sightings = Scenery.of(runs, low), list[_Sighting]()
    work = (
        (image, time, sceneries)
        for run in runs
        for sceneries in [[usual, replace(usual, pixels=as_rgb(run.scenery))] if run.scenery else [usual]]
        for image, time in zip(run.images, run.times, strict=True)
    )
    for done, sighting in enumerate(in_order(lambda each: _sighted(teacher, *each), work, threads), 1):
        sightings += filter(None, [sighting])
        advance(done)
    if not sightings:
        return []
    standing = _standing(sightings, usual)
    return [
        replace(
            each.image,
            people=tracked[sure],
            ignored=np.vstack([tracked[~sure], each.still, standing, _unexplained(each, tracked[sure])]),
        )
        for each, (tracked, sure) in zip(
            sightings, _vouched(sightings, not teacher.trusts_still), strict=True
        )
    ]
