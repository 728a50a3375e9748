"""One frame through the pipeline: propose, rescore, verify, fuse, merge."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from passerby import boxes
from passerby.arrays import Boxes, Flags, Floats
from passerby.detection import fusion, proposal
from passerby.detection.merging import averaged, crowding, leaders
from passerby.detection.model import Model
from passerby.detection.proposal import Areas
from passerby.detection.pyramid import Pyramid
from passerby.fdml.network import Network, moved
from passerby.workers import slices, spread

SAME_PROPOSAL, SAME_LOOK = 0.65, 0.75  # intersections over union above which one candidate stands for another
SAME_PERSON = 0.55
DOUBT = 8.0  # log-odds lost by a box that lies wholly within a better one
HEIGHT_SLACK = 1.2  # measured heights are a little off, so boxes this factor outside the range are kept
# At most this many candidates are rescored, plus one for every two squares of the least height.
BASE_BUDGET = 120

Admit = Callable[[Boxes], Flags]


@dataclass(frozen=True)
class Candidates:
    boxes: Boxes
    evidence: Floats  # (n, fusion.SCORES)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, index: Any) -> Candidates:
        return Candidates(self.boxes[index], self.evidence[index])

    def distinct(self, score: int, overlap: float, most: int | None = None) -> Candidates:
        """Best first by one score, without near-copies, and `most` of them at most."""
        order = np.argsort(-self.evidence[:, score], kind="stable")
        count = len(order) if most is None else 8 * most
        while True:  # on noise nearly every window is a candidate, and the best few already fill the budget
            ranked = self[order[:count]]
            kept = ranked[leaders(ranked.boxes, overlap) == np.arange(len(ranked))]
            if most is None or len(kept) >= most or count >= len(order):
                return kept[:most]
            count *= 4


def proposed(
    model: Model,
    pyramid: Pyramid,
    low: float,
    high: float,
    areas: Areas | None = None,
    admit: Admit | None = None,
) -> Candidates:
    """The dense scan's distinct candidates, best first. `admit` may turn some away."""
    rows, columns, settings = pyramid.rows, pyramid.columns, model.settings
    heights = proposal.level_heights(rows, columns, low, high)
    if model.proposer is None:
        assert model.cascade is not None
        people, scores = proposal.scan_with_cascade(model.cascade, pyramid, heights, settings.aspect)
    else:
        areas = proposal.whole_frame(rows, columns, low, high) if areas is None else areas
        # Levels of tall people hold few windows, so they can afford a laxer gate.
        gates = settings.gate - 0.9 * np.log(heights.clip(16, 100) / 16)
        people, scores = proposal.propose(model.proposer, pyramid, heights, gates, areas, settings.aspect)
    found = Candidates(people, np.full((len(people), fusion.SCORES), np.nan))
    found.evidence[:, fusion.PROPOSAL] = scores
    found = found if admit is None else found[admit(found.boxes)]
    return found.distinct(fusion.PROPOSAL, SAME_PROPOSAL, BASE_BUDGET + int(rows * columns / (2 * low**2)))


def _look(network: Network, pyramid: Pyramid, found: Candidates, score: int, aspect: float) -> Candidates:
    """Score and move each box. The second look is in a mirror, so that it errs differently."""

    def assess(part: slice) -> tuple[Floats, Floats]:
        windows = pyramid.windows(network.window, found.boxes[part], mirrored=score == fusion.SECOND_LOOK)
        assessed = network.assess(windows)
        return assessed.margin, assessed.offsets

    parts = spread(assess, slices(len(found), pyramid.threads, 24, 256), pyramid.threads)
    margins, offsets = (np.concatenate(part) for part in zip(*parts, strict=True))
    if score == fusion.SECOND_LOOK:
        offsets[:, 0] *= -1
    evidence = found.evidence.copy()
    evidence[:, score] = margins
    return Candidates(moved(found.boxes, offsets, aspect), evidence)


def rescored(model: Model, pyramid: Pyramid, found: Candidates) -> Candidates:
    if model.rescorer is None:
        return found
    settings = model.settings
    found = _look(model.rescorer, pyramid, found, fusion.FIRST_LOOK, settings.aspect)
    found.evidence[:, fusion.SECOND_LOOK] = found.evidence[:, fusion.FIRST_LOOK]  # the best guess so far
    found = found[log_odds(model, found) > settings.least_odds].distinct(fusion.FIRST_LOOK, SAME_LOOK)
    return _look(model.rescorer, pyramid, found, fusion.SECOND_LOOK, settings.aspect)


def verified(model: Model, pyramid: Pyramid, found: Candidates) -> Candidates:
    cascade, settings = model.cascade, model.settings
    if cascade is None or model.proposer is None:
        return found
    worthy = log_odds(model, found) > settings.least_verified_odds
    tall = np.flatnonzero(worthy & (boxes.heights(found.boxes) >= settings.verified_from))

    def score(part: slice) -> Floats:
        return cascade.score(pyramid.windows(proposal.cascade_window(cascade), found.boxes[tall[part]]))

    evidence = found.evidence.copy()
    parts = spread(score, slices(len(tall), pyramid.threads, 16, 256), pyramid.threads)
    evidence[tall, fusion.VERIFICATION] = np.concatenate(parts)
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
    found = rescored(model, pyramid, proposed(model, pyramid, low, high, areas, admit))
    heights = boxes.heights(found.boxes)
    return verified(model, pyramid, found[(heights >= low / HEIGHT_SLACK) & (heights <= high * HEIGHT_SLACK)])


def log_odds(model: Model, found: Candidates) -> Floats:
    return fusion.log_odds(model.fusion, found.evidence, boxes.heights(found.boxes))


def merged(model: Model, found: Candidates, odds: Floats) -> tuple[Candidates, Floats]:
    """One candidate for each person, best first, its box averaged with those that agree with it.

    A box that overlaps a better one in part may be a neighbour in a group, so it stays, at lower odds.
    """
    if not len(found):
        return found, odds
    order = np.argsort(-odds, kind="stable")
    found, odds = found[order], odds[order]
    # Widths vary with the stride of a walker, and say little about who is who.
    slim = boxes.with_aspect(found.boxes, model.settings.aspect)
    groups = leaders(slim, SAME_PERSON)
    kept = np.flatnonzero(groups == np.arange(len(found)))
    people = Candidates(averaged(found.boxes, np.exp((odds - odds[groups]) / 2), groups), found.evidence)[
        kept
    ]
    odds = odds[kept] - DOUBT * crowding(boxes.with_aspect(people.boxes, model.settings.aspect))
    order = np.argsort(-odds, kind="stable")
    return people[order], odds[order]
