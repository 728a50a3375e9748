"""Who says where the people are in a frame without labels. A teacher may be slow."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from scipy.special import logit

from passerby import boxes
from passerby.arrays import Boxes, Floats, Pixels
from passerby.detection.merging import averaged, leaders
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid
from passerby.detection.scope import Scope
from passerby.errors import PasserbyError
from passerby.labels.classes import PEOPLE, normalised
from passerby.resample import frozen
from passerby.training.data.views import View

# Degrees, and the size in the view of the patch that moved. Every other view is in a mirror.
_TURNS = (25, 70), (50, 50), (80, 64), (125, 56)
VIEWS = (0, 44), (0, 90), *((side * turn, size) for turn, size in _TURNS for side in (1, -1)), (180, 56)
MOST_PATCHES = 12  # in a frame, the largest first
SURROUNDINGS = 1.7  # times the patch
MOST_ZOOM = 2.0
WITNESSES = 3  # a candidate's odds are the mean of so many best views, since one alone is too often lucky
UNSEEN = -4.0  # log-odds
UPRIGHT = 4.0  # log-odds by which a turned view must be surer, for its box to count as much
SAME_PERSON = 0.4  # intersection over union


class Teacher(Protocol):
    @property
    def trusts_still(self) -> bool:
        """Whether it knows a person from a post better than our model does, so that motion need not."""

    def __call__(self, pixels: Pixels, patches: Boxes) -> tuple[Boxes, Floats]:
        """Boxes and log-odds. `patches` differ from the scenery."""


@dataclass(frozen=True)
class OwnTeacher:
    """Our own model, which also looks at whatever moved at other scales, mirrored and turned."""

    model: Model
    low: float
    trusts_still = False

    def _people(self, pixels: Pixels, low: float) -> tuple[Boxes, Floats]:
        model = replace(self.model, cascade=None, settings=replace(self.model.settings, perspective=None))
        people, odds = Scope(model, Pyramid(pixels), low, np.inf, None).people()
        return people[odds > UNSEEN], odds[odds > UNSEEN]

    def _in_view(self, pixels: Pixels, patch: Floats, number: int) -> tuple[Boxes, Floats]:
        (degrees, size), own = VIEWS[number], max(boxes.sizes(patch[None])[0], self.low)
        zoom, side = min(size / own, MOST_ZOOM), round(SURROUNDINGS * size)
        view = View(tuple((patch[:2] + patch[2:]) / 2), (zoom, zoom), number % 2 == 0, np.radians(degrees))
        people, odds = self._people(view.of(pixels, side, side), max(own * zoom / 2.5, 14))
        # Whoever the view's edge cuts would get half a box.
        whole = (people[:, :2] > 1).all(axis=1) & (people[:, 2:] < side - 1).all(axis=1)
        return view.origins(people[whole], side, side), odds[whole]

    def __call__(self, pixels: Pixels, patches: Boxes) -> tuple[Boxes, Floats]:
        pixels, patches = frozen(pixels), patches[np.argsort(-boxes.areas(patches))[:MOST_PATCHES]]
        looks = [(len(VIEWS), *self._people(pixels, self.low))]
        looks += [
            (number, *self._in_view(pixels, patch, number))
            for number in range(len(VIEWS))
            for patch in patches
        ]
        views = np.concatenate([np.full(len(odds), number) for number, _, odds in looks])
        people, odds = (np.concatenate([look[part] for look in looks]) for part in (1, 2))
        # A box that was turned back is too wide unless the person stood upright, so unturned ones lead.
        upright = np.array([*(degrees == 0 for degrees, _ in VIEWS), True])[views]
        order = np.argsort(-(odds + upright), kind="stable")
        views, people, odds, upright = views[order], people[order], odds[order], upright[order]
        groups = leaders(people, SAME_PERSON)
        by_view = np.full((len(people), len(VIEWS) + 1), UNSEEN)
        np.maximum.at(by_view, (groups, views), odds)
        agreed = np.maximum(np.sort(by_view, axis=1)[:, -WITNESSES:].mean(axis=1), by_view[:, -1])
        kept = groups == np.arange(len(people))
        return averaged(people, odds + UPRIGHT * upright, groups)[kept], agreed[kept]


@dataclass(frozen=True)
class OtherTeacher:
    """A user's function from an RGB array to `Detections`, ours or supervision's."""

    detect: Callable[[Pixels], Any]
    trusts_still = True

    def __call__(self, pixels: Pixels, patches: Boxes) -> tuple[Boxes, Floats]:
        found = self.detect(pixels.copy())
        try:
            people = np.array(found.xyxy, float).reshape(-1, 4)
            confidence = (
                np.ones(len(people)) if found.confidence is None else np.array(found.confidence, float)
            )
        except (AttributeError, TypeError, ValueError) as error:
            raise PasserbyError(f"the teacher must return Detections, not {type(found).__name__}") from error
        sound = confidence.shape == (len(people),) and ((confidence >= 0) & (confidence <= 1)).all()
        if not (sound and np.isfinite(people).all()):
            raise PasserbyError("the teacher must give finite boxes, each with a confidence from 0 to 1")
        if len(people) and people.max() <= 1:
            raise PasserbyError("the teacher's boxes must be in pixels, not in fractions of the picture")
        names = getattr(found, "data", {}).get("class_name")
        kept = (boxes.widths(people) > 0) & (boxes.heights(people) > 0)
        if names is not None:
            kept &= np.array([normalised(str(name)) in PEOPLE for name in names], bool)
        return people[kept], logit(confidence[kept].clip(1e-4, 1 - 1e-4))
