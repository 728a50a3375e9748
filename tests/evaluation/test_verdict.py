import numpy as np
import pytest

from passerby import Detections, evaluate
from passerby.evaluation.verdict import Verdict
from passerby.labels import LabelledImage, Labels

PEOPLE = np.array([[50.0 * index, 0, 50 * index + 20, 50] for index in range(4)])


def scored(chance, rng, count=30):
    """A detector that finds each person with this chance."""
    labels = Labels([LabelledImage(index, f"photo {index}", people=PEOPLE) for index in range(count)])
    found = {index: Detections(PEOPLE, rng.random(4))[rng.random(4) < chance] for index in range(count)}
    return evaluate(labels, found)


@pytest.mark.parametrize(
    ("new", "old", "word"), [(0.9, 0.5, "better"), (0.5, 0.9, "worse"), (1, 1, "no different")]
)
def test_it_says_which_is_better_and_by_how_much(new, old, word):
    rng = np.random.default_rng(0)
    verdict = Verdict.of(scored(new, rng), scored(old, rng))
    assert verdict.word == word and verdict.new - verdict.old == pytest.approx(new - old, abs=0.12)
    assert verdict.told("A", "B").startswith(f"A is {word} ")


def test_the_margin_holds_the_true_difference_about_nine_times_in_ten():
    rng = np.random.default_rng(0)
    verdicts = [Verdict.of(scored(0.7, rng), scored(0.6, rng)) for _ in range(150)]
    assert 0.83 < np.mean([abs(each.new - each.old - 0.1) <= each.margin for each in verdicts]) < 0.97


def test_one_image_decides_nothing():
    rng = np.random.default_rng(0)
    assert Verdict.of(scored(1, rng, 1), scored(0, rng, 1)).word == "no different"
