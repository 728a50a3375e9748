"""A page of the places where two detectors differ, for a person to judge by eye."""

from itertools import islice

from passerby import boxes
from passerby.evaluation import mistakes
from passerby.evaluation.pages import pictured, write_page
from passerby.evaluation.scoring import Evaluation
from passerby.io.files import StrPath

THRESHOLD = 0.5  # the detector's default
SAME_PERSON = 0.3  # intersection over union
GALLERY = 32


def _alone(own: Evaluation, other: Evaluation) -> list[mistakes.Mistake]:
    """The detections that the other detector lacks, surest first."""
    found = own.found
    ranked = found.ranking[found.confidence[found.ranking] >= THRESHOLD]
    alone = []
    for row in ranked.tolist():
        image, box = own.labels.images[found.image[row]], boxes.from_xywh(found.xywh[row : row + 1])[0]
        place = mistakes.Mistake(
            image, box, found.confidence[row], other.found.kept(found.image[row], THRESHOLD)
        )
        alone += [place] * (place.overlap(place.detections) < SAME_PERSON)
    return alone


def write_differences(new: Evaluation, old: Evaluation, title: str, verdict: str, path: StrPath) -> None:
    """Of two evaluations on the same images."""
    sides = {"new": _alone(new, old), "old": _alone(old, new)}
    shown = {name: list(islice(mistakes.varied(own), GALLERY)) for name, own in sides.items()}
    write_page(
        "differences.html",
        path,
        title=title,
        verdict=verdict,
        images=len(new.labels.images),
        counts={name: len(own) for name, own in sides.items()},
        shown=shown,
        pictures=pictured(new.labels, [*shown["new"], *shown["old"]]),
    )
