"""One frame through the pipeline: propose, rescore, verify, fuse, merge."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Floats
from passerby.detection import fusion, verifier
from passerby.detection.areas import Areas
from passerby.detection.merging import averaged, crowding, leaders
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid

SAME_LOOK = 0.75  # the intersection over union above which one rescored candidate stands for another
HEIGHT_SLACK = 1.2  # measured heights are a little off, so boxes this factor outside the range are kept
RESIZED = 1.05  # the rescorer seldom changes a size by more
# At most this many candidates are kept, plus one for every two squares of the least height.
BASE_BUDGET = 120

Admit = Callable[[Boxes], Flags]


@dataclass(frozen=True)
class Candidates:
    boxes: Boxes
    evidence: Floats  # (n, fusion.SCORES)

    @classmethod
    def scored(cls, people: Boxes, score: int, values: Floats) -> Candidates:
        evidence = np.full((len(people), fusion.SCORES), np.nan)
        evidence[:, score] = values
        return cls(people, evidence)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: Any) -> Candidates:
        return Candidates(self.boxes[index], self.evidence[index])

    def distinct(
        self, score: int, overlap: float, most: int | None = None, blend: bool = False
    ) -> Candidates:
        """Best first by one score, and `most` at most. Near-copies go, or `blend` into the better box."""
        order = np.argsort(-self.evidence[:, score], kind="stable")
        count = len(order) if most is None else 16 * most
        while True:  # on noise nearly every cell is a candidate, and the best few already fill the budget
            ranked = self[order[:count]]
            groups = leaders(ranked.boxes, overlap)
            kept = np.flatnonzero(groups == np.arange(len(ranked)))
            if most is None or len(kept) >= most or count >= len(order):
                break
            count *= 4
        people = averaged(ranked.boxes, ranked.evidence[:, score], groups) if blend else ranked.boxes
        return Candidates(people, ranked.evidence)[kept[:most]]


def proposed(
    model: Model,
    pyramid: Pyramid,
    low: float,
    high: float,
    areas: Areas | None = None,
    admit: Admit | None = None,
) -> Candidates:
    """The scan's distinct candidates, best first. `admit` may turn some away."""
    rows, columns, settings = pyramid.rows, pyramid.columns, model.settings
    if model.proposer is None:
        assert model.cascade is not None
        score, (people, values) = fusion.VERIFICATION, verifier.scan(model.cascade, pyramid, low, high)
    else:
        areas = Areas.whole_frame(rows, columns, low, high) if areas is None else areas
        score, (people, values) = fusion.PROPOSAL, model.proposer.propose(pyramid, low, high, areas)
    found = Candidates.scored(people, score, values)
    found = found if admit is None else found[admit(found.boxes)]
    budget = BASE_BUDGET + int(rows * columns / (2 * low**2))
    return found.distinct(score, settings.same_proposal, budget, settings.blends)


def _open(
    model: Model, found: Candidates, suited: Flags | bool, odds: tuple[float, float], most: float
) -> Flags:
    """Those whose fate is open and, of too many, those whose fate is the most open."""
    own = log_odds(model, found)
    chosen = suited & (own > odds[0]) & (own < odds[1])
    if chosen.sum() > most:
        chosen[np.argsort(np.where(chosen, np.abs(own), np.inf), kind="stable")[int(most) :]] = False
    return chosen


def rescored(model: Model, pyramid: Pyramid, found: Candidates, most: float = np.inf) -> Candidates:
    rescorer, settings = model.rescorer, model.settings
    if rescorer is None:
        return found

    def looked(found: Candidates, chosen: Flags, score: int) -> Candidates:
        people, evidence, mirrored = found.boxes.copy(), found.evidence.copy(), score == fusion.SECOND_LOOK
        people[chosen], evidence[chosen, score] = rescorer.look(pyramid, people[chosen], mirrored)
        return Candidates(people, evidence)

    found = looked(found, _open(model, found, True, settings.rescored_odds, most), fusion.FIRST_LOOK)
    if rescorer.looks == 1:
        return found
    found.evidence[:, fusion.SECOND_LOOK] = found.evidence[:, fusion.FIRST_LOOK]  # the best guess so far
    found = found[log_odds(model, found) > settings.least_odds].distinct(fusion.FIRST_LOOK, SAME_LOOK)
    return looked(found, fusion.routes(found.evidence) == fusion.RESCORED, fusion.SECOND_LOOK)


def verified(model: Model, pyramid: Pyramid, found: Candidates, most: float = np.inf) -> Candidates:
    cascade, settings = model.cascade, model.settings
    if cascade is None or model.proposer is None:
        return found
    heights, evidence = boxes.heights(found.boxes), found.evidence.copy()
    chosen = (heights >= settings.verified_from) & (boxes.widths(found.boxes) <= settings.upright * heights)
    if model.rescorer is not None:
        chosen &= fusion.routes(evidence) == fusion.RESCORED
    chosen = _open(model, found, chosen, settings.verified_odds, most)
    evidence[chosen, fusion.VERIFICATION] = verifier.verify(cascade, pyramid, found.boxes[chosen])
    return Candidates(found.boxes, evidence)


def examined(
    model: Model,
    pyramid: Pyramid,
    low: float,
    high: float,
    areas: Areas | None = None,
    admit: Admit | None = None,
) -> Candidates:
    """Every candidate that survives the models, unmerged."""

    def in_range(found: Candidates, slack: float) -> Candidates:
        sizes = boxes.sizes(found.boxes)
        return found[(sizes >= low / slack) & (sizes <= high * slack)]

    found = in_range(proposed(model, pyramid, low, high, areas, admit), HEIGHT_SLACK * RESIZED)
    if not len(found):
        return found
    scanned = pyramid.rows * pyramid.columns * (model.proposer.ladder.zoom(low) ** 2 if model.proposer else 1)
    most = model.settings.most_open[0] + model.settings.most_open[1] * scanned / 1e6
    return verified(model, pyramid, in_range(rescored(model, pyramid, found, most), HEIGHT_SLACK), most / 3)


def log_odds(model: Model, found: Candidates) -> Floats:
    return fusion.log_odds(model.fusion, found.evidence, found.boxes)


def merged(model: Model, found: Candidates, odds: Floats) -> tuple[Candidates, Floats]:
    """One candidate for each person, best first, its box averaged with those that agree with it.

    A box that overlaps a better one in part may be a neighbour in a group, so it stays, at lower odds.
    """
    settings = model.settings
    if not len(found):
        return found, odds

    def compared(people: Boxes) -> Boxes:
        return boxes.with_aspect(people, settings.compared_aspect) if settings.compared_aspect else people

    order = np.argsort(-odds, kind="stable")
    found, odds = found[order], odds[order]
    groups = leaders(compared(found.boxes), settings.same_person)
    kept = np.flatnonzero(groups == np.arange(len(found)))
    people = Candidates(averaged(found.boxes, odds / 2, groups), found.evidence)[kept]
    odds = odds[kept] - settings.doubt * crowding(compared(people.boxes))
    order = np.argsort(-odds, kind="stable")
    return people[order], odds[order]
