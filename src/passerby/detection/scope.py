"""What is asked of one frame: people of which heights, and where."""

import math

from passerby.arrays import Boxes, Floats
from passerby.detection import search
from passerby.detection.areas import Areas
from passerby.detection.model import Model
from passerby.detection.pyramid import Pyramid
from passerby.detection.zones import Zones


class Scope:
    def __init__(self, model: Model, pyramid: Pyramid, low: float, high: float, zones: Zones | None) -> None:
        self.model, self.pyramid, self._zones = model, pyramid, zones
        self.frame = pyramid.rows, pyramid.columns
        self.low, self.high = low, high if high < pyramid.rows else math.inf  # they may reach past the frame
        perspective = model.settings.perspective
        self._perspective = perspective if perspective and perspective.applies(*self.frame) else None

    @property
    def everywhere(self) -> Areas:
        return Areas.whole_frame(*self.frame, self.low, self.high)

    def candidates(self, areas: Areas, admit: search.Admit | None = None) -> tuple[search.Candidates, Floats]:
        """Unmerged, with their log-odds. The zones and the perspective narrow `areas` further."""
        if self._zones:
            areas &= Areas.standing_in(self._zones.mask(*self.frame), self.low, self.high)
        if self._perspective and areas.self_contained:
            areas = self._perspective.narrowed(areas, self.pyramid.rows)
        elif self._perspective:
            areas &= self._perspective.areas(*self.frame, self.low, self.high)
        found = search.examined(self.model, self.pyramid, self.low, self.high, areas, admit)
        if self._perspective:
            found = found[self._perspective.fits(found.boxes, self.pyramid.rows)]
        return found, search.log_odds(self.model, found)

    def people(self) -> tuple[Boxes, Floats]:
        """Best first, with their log-odds."""
        found, odds = search.merged(self.model, *self.candidates(self.everywhere))
        return found.boxes, odds
