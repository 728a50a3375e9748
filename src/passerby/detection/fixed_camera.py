"""What a camera that does not move tells the detector: where something has changed."""

import math

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Floats
from passerby.detection import search
from passerby.detection.areas import Areas
from passerby.detection.background import Background
from passerby.detection.merging import CROWDED
from passerby.detection.scope import Scope
from passerby.detection.stillness import Glimpse

MOVING = 0.2  # the share of a box that must have changed
SURE, STILL_THERE = 1.1, 0.0  # log-odds for an unmoving person to be believed at first, and from then on
MOST_CREDIT = 2.0  # log-odds that motion can add
UNEARNED = 2.0  # and that a box within better ones loses again
STEADYING = 0.2  # the last frame's share in a box's size
MEMORY = 20  # frames that a person is looked for, and kept out of the background, after they were last seen
CLOSE_LOOK = 8  # frames between searches for much shorter people next to known ones
SWEEP = 64  # frames between searches of the whole frame
QUIET = 1 / 16  # what a frame counts toward that when nothing in it has changed


class FixedCamera:
    """Searches one camera's frames, in their order."""

    def __init__(self) -> None:
        self._people, self._ages, self._moved = np.empty((0, 4)), np.empty(0, int), np.empty(0, bool)
        self._frame_size, self._frames, self._until_sweep = (0, 0), 0, 0.0
        self._at_rest: tuple[Glimpse, tuple[Boxes, Floats]] | None = None

    def people_in(self, scope: Scope) -> tuple[Boxes, Floats]:
        """Best first, with their log-odds."""
        pixels = scope.pyramid.octave(0)
        if self._at_rest and self._at_rest[0].matches(pixels):
            return self._at_rest[1]
        self._learn_scenery(scope)
        patches, sweeping = self._background.patches(scope.low), self._until_sweep <= 0
        if sweeping:
            found, odds = scope.candidates(scope.everywhere)
        else:
            found, odds = scope.candidates(self._areas(scope, patches), self._deserving)
        odds = self._with_motion(found.boxes, odds)
        found, odds = search.merged(scope.model, found[np.isfinite(odds)], odds[np.isfinite(odds)])
        people, odds = self._without_borrowed_motion(found.boxes, odds)
        people = self._steadied(people)
        self._remember(people[odds >= STILL_THERE])
        self._until_sweep = SWEEP if sweeping else self._until_sweep - (1 if len(patches) else QUIET)
        is_settled = not (len(patches) or self._ages.any())
        self._at_rest = (Glimpse(pixels, scope.low), (people, odds)) if is_settled else None
        return people, odds

    def _learn_scenery(self, scope: Scope) -> None:
        if scope.frame != self._frame_size:
            self._people = self._people * np.tile(
                np.divide(scope.frame, np.maximum(self._frame_size, 1))[::-1], 2
            )
            self._background = Background(scope.pyramid, scope.low)
            self._frame_size, self._until_sweep = scope.frame, 0
        self._background.update(scope.pyramid, self._people[self._moved])
        self._frames += 1
        if self._background.upheaval:
            self._until_sweep = 0

    def _areas(self, scope: Scope, patches: Boxes) -> Areas:
        """What changed, and where known people stand still."""
        still = self._people[self._background.changed(self._people) < MOVING]
        least = np.append(self._least_in(patches, scope.low), boxes.sizes(still) / 1.2)
        most = np.append(np.minimum(2 * boxes.sizes(patches), scope.high), boxes.sizes(still) * 1.2)
        kept = least <= most
        areas = Areas(np.vstack([patches, still])[kept], least[kept], most[kept], self_contained=True)
        # Many small areas cost more than the frame that they cover.
        covered = boxes.areas(areas.boxes + np.array([-1, -1, 1, 1]) * scope.low / 2).sum()
        return scope.everywhere if covered > math.prod(scope.frame) else areas

    def _least_in(self, patches: Boxes, low: float) -> Floats:
        """The finest level costs the most. Around a known person, it is searched only now and then."""
        if self._frames % CLOSE_LOOK == 0:
            return np.full(len(patches), float(low))
        touching = boxes.intersections(patches, self._people) > 0
        shortest = np.where(touching, boxes.sizes(self._people), np.inf).min(axis=1, initial=np.inf)
        return np.where(touching.any(axis=1), np.maximum(shortest / 1.3, low), low)

    def _known(self, people: Boxes, overlap: float) -> Flags:
        return boxes.iou(people, self._people).max(axis=1, initial=0) > overlap

    def _deserving(self, people: Boxes) -> Flags:
        """Which proposals deserve a closer look."""
        admitted = self._background.changed(people) >= MOVING
        rest = np.flatnonzero(~admitted)
        admitted[rest] = self._known(people[rest], 0.4)
        return admitted

    def _with_motion(self, people: Boxes, odds: Floats) -> Floats:
        """The log-odds with motion taken into account; minus infinity for part of the scenery."""
        # False alarms fall anywhere, so the less of the frame has changed, the more it means to be there.
        credit = min(-np.log(self._background.changed_share + 1e-9), MOST_CREDIT)
        believed = odds >= np.where(self._known(people, 0.5), STILL_THERE, SURE)
        return np.where(
            self._background.changed(people) >= MOVING, odds + credit, np.where(believed, odds, -np.inf)
        )

    @staticmethod
    def _without_borrowed_motion(people: Boxes, odds: Floats) -> tuple[Boxes, Floats]:
        """A box on a sure person, or across two, changes only because they move."""
        shared = np.tril(boxes.intersections(people, people[odds > STILL_THERE]), -1).sum(axis=1)
        odds = odds - UNEARNED * np.interp(shared / boxes.areas(people), [CROWDED, 1], [0, 1])
        order = np.argsort(-odds, kind="stable")
        return people[order], odds[order]

    def _steadied(self, people: Boxes) -> Boxes:
        """Each box's size drawn toward the same person's last, which damps jitter. Its centre would lag."""
        last = self._people[self._ages == 0]
        if not (len(last) and len(people)):
            return people
        overlaps = boxes.iou(people, last) > 0.45
        # People come best first, so a duplicate never takes a better box's past.
        paired = overlaps & (overlaps.cumsum(axis=0) == 1)
        paired &= paired.sum(axis=1, keepdims=True) == 1
        pull = paired @ last - paired.any(axis=1, keepdims=True) * people
        return people + STEADYING * (pull - pull[:, [2, 3, 0, 1]]) / 2

    def _remember(self, people: Boxes) -> None:
        missing = (self._ages < MEMORY) & ~(boxes.iou(self._people, people) > 0.2).any(axis=1)
        self._moved = np.append(self._background.changed(people) >= MOVING, self._moved[missing])
        self._ages = np.append(np.zeros(len(people), int), self._ages[missing] + 1)
        self._people = np.vstack([people, self._people[missing]])
