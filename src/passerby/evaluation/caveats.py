"""What a reader must know before trusting the figures. The command and the report say the same."""

from collections.abc import Iterator, Mapping

import numpy as np

from passerby.evaluation.scoring import Evaluation
from passerby.labels.collector import EMPTY, OUTSIDE

HIGH_THRESHOLD = 0.1  # detectors' defaults for showing boxes lie above this, and those for scoring below
NO_COINCIDENCE = 8  # so many images with detections are not evenly spaced by chance


def caveats(scored: Mapping[str, Evaluation]) -> list[str]:
    """One line for each doubt about evaluations on the same images."""
    about_results = (f"{name} {doubt}" for name, one in scored.items() for doubt in _about_results(one))
    return [*_about_labels(next(iter(scored.values()))), *about_results]


def _about_labels(scored: Evaluation) -> Iterator[str]:
    labels = scored.labels
    for reason, count in labels.skipped.items():
        fate = "scored as labelled" if reason in (EMPTY, OUTSIDE) else "skipped"
        yield f"labelled boxes {reason}, {fate}: {count:,}"
    if labels.turned:
        yield (
            f"EXIF turned {labels.turned:,} of the images upright; "
            "labels that were drawn on the stored pixels would be misplaced there"
        )
    if scored.unsearched:
        total = len(labels.images) + scored.unsearched
        yield f"scored on {len(labels.images):,} of {total:,} labelled images: the rest were never searched"


def _about_results(scored: Evaluation) -> Iterator[str]:
    answered = np.diff(scored.found.starts) > 0
    peopled = np.diff(np.r_[0, scored.matches.wanted.cumsum()][scored.truth.starts]) > 0
    stride = np.gcd.reduce(np.diff(np.flatnonzero(answered)))
    if stride > 1 and answered.sum() >= NO_COINCIDENCE and (peopled & ~answered).any():
        yield (
            f"has detections in only one labelled image in {stride}, and people in the rest count as missed; "
            "if those were not searched, save the results as .jsonl, which says so"
        )
    elif (unanswered := (~answered[peopled]).mean()) > 0.5:
        yield (
            f"has no detection in {unanswered:.0%} of the images with people; "
            "was it run on every image, with a low threshold?"
        )

    lowest, highest = scored.found.confidence.min(initial=1), scored.found.confidence.max(initial=0)
    someone_missed = np.isneginf(scored.label_confidence[scored.matches.wanted]).any()
    if someone_missed and HIGH_THRESHOLD <= lowest < 1 and highest <= 1:
        yield (
            f"has no confidence below {lowest:.2f}; results cut at a threshold "
            "score worse than they should, so detect with --threshold 0"
        )
    if scored.unlisted:
        yield f"has detections in images without labels, which were left out: {scored.unlisted:,}"
