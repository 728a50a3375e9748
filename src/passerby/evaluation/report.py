"""One self-contained HTML page that compares detectors."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import cycle

from passerby.errors import PasserbyError
from passerby.evaluation import mistakes, plots
from passerby.evaluation.caveats import caveats
from passerby.evaluation.pages import pictured, write_page
from passerby.evaluation.scoring import Evaluation
from passerby.evaluation.verdict import verdicts
from passerby.io.files import StrPath

GALLERY = 16  # pictures of each kind of mistake


@dataclass(frozen=True)
class Entrant:
    name: str
    colour: str
    evaluation: Evaluation
    misses: list[mistakes.Mistake]
    false_alarms: list[mistakes.Mistake]


def write_report(evaluations: Evaluation | Mapping[str, Evaluation], path: StrPath) -> None:
    """Write curves, tables and galleries of mistakes for one evaluation, or several by name."""
    named = {"detector": evaluations} if isinstance(evaluations, Evaluation) else evaluations
    scored = list(named.values())
    if len({(one.truth.images, one.people, one.iou, one.min_height, one.max_height) for one in scored}) != 1:
        raise PasserbyError("a report compares one or more evaluations with the same labels and settings")
    entrants = [
        Entrant(
            name, colour, one, mistakes.worst_misses(one, GALLERY), mistakes.worst_false_alarms(one, GALLERY)
        )
        for (name, one), colour in zip(named.items(), cycle(plots.COLOURS))
    ]
    shown = [mistake for entrant in entrants for mistake in entrant.misses + entrant.false_alarms]
    pictures = pictured(scored[0].labels, shown)
    write_page(
        "report.html",
        path,
        entrants=entrants,
        first=scored[0],
        verdicts=verdicts(named),
        caveats=caveats(named),
        miss_rate_plot=plots.miss_rate_plot(scored),
        precision_plot=plots.precision_plot(scored),
        pictures=pictures,
        unpictured=len(shown) - len(pictures),
    )
