import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from passerby import boxes
from passerby.detection.merging import crowding, leaders
from passerby.detection.search import Candidates


@given(st.integers(0, 2**16), st.floats(0.1, 0.9), st.just(1.0) | st.floats(0.3, 1))
def test_suppression_equals_the_quadratic_rule(seed, overlap, containment):
    rng = np.random.default_rng(seed)
    people = boxes.around(rng.uniform(-50, 200, (80, 2)), np.exp(rng.uniform(2, 5, 80)), 0.5)
    areas = boxes.areas(people)
    covers = boxes.iou(people, people) > overlap
    covers |= boxes.intersections(people, people) > containment * np.minimum.outer(areas, areas)
    expected = []
    for index in range(len(people)):
        expected.append(
            next((kept for kept in range(index) if expected[kept] == kept and covers[kept, index]), index)
        )
    assert leaders(people, overlap, containment).tolist() == expected


def test_a_part_is_doubted_more_than_a_neighbour():
    best, neighbour, legs, stranger = [0, 0, 40, 100], [20, 0, 60, 100], [10, 50, 30, 100], [90, 0, 130, 100]
    doubts = crowding(np.array([best, neighbour, legs, stranger], float))
    assert doubts[0] == doubts[3] == 0 < doubts[1] < 0.3
    assert doubts[2] == 1


@given(st.integers(1, 40))
def test_a_budget_only_cuts_the_list_short(most):
    rng = np.random.default_rng(most)
    found = Candidates(
        boxes.around(rng.uniform(0, 40, (900, 2)), np.full(900, 30), 0.5), rng.random((900, 4))
    )
    np.testing.assert_array_equal(found.distinct(0, 0.3, most).boxes, found.distinct(0, 0.3).boxes[:most])
