"""Telling the caller how far training has come."""

from collections.abc import Callable
from dataclasses import dataclass

Report = Callable[[str, float], None]  # what is being done, and the share of the whole run that is done
Advance = Callable[[int], None]  # so many more of a stage's steps are done


@dataclass(frozen=True)
class Progress:
    report: Report | None = None

    def stage(self, name: str, start: float, share: float, steps: int) -> Advance:
        """Announce a stage that takes `share` of the run, from `start`."""
        done = 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if self.report:
                self.report(name, start + share * min(done / max(steps, 1), 1))

        advance(0)
        return advance
