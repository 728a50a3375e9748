import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from passerby import Detections, PasserbyError, evaluate
from passerby.evaluation.matching import FALSE_ALARM, HIT, IGNORED, match_image
from passerby.labels import LabelledImage, Labels


def standing(*places):
    """Boxes from left, top and height."""
    return np.array(
        [(left, top, left + 0.41 * height, top + height) for left, top, height in places]
    ).reshape(-1, 4)


def found(*rows):
    return Detections(standing(*(row[:3] for row in rows)), np.array([row[3] for row in rows], float))


def scenes(*people):
    return Labels(
        [LabelledImage(index, str(index), people=standing(*one)) for index, one in enumerate(people)]
    )


def random_case(folder, seed):
    """COCO labels and results with crowds, duplicates, tied scores and images in no order."""
    random = np.random.default_rng(seed)
    ids, labels, results = random.permutation(12).tolist(), [], []
    for image_id in ids:
        for _ in range(random.integers(1, 6)):
            box = random.integers((0, 0, 8, 20), (90, 60, 40, 80))
            labels.append({"image_id": image_id, "bbox": box.tolist(), "iscrowd": int(random.random() < 0.2)})
            for _ in range(random.choice([0, 1, 1, 2, 110], p=[0.2, 0.3, 0.3, 0.18, 0.02])):
                bbox = (box + random.integers(-5, 6, 4)).tolist()
                results.append(
                    {"image_id": image_id, "category_id": 1, "bbox": bbox, "score": random.integers(20) / 20}
                )
    truth = {
        "info": {},
        "images": [{"id": image_id} for image_id in ids],
        "annotations": [
            one | {"id": n, "category_id": 1, "area": one["bbox"][3]} for n, one in enumerate(labels, 1)
        ],
        "categories": [{"id": 1, "name": "person"}],
    }
    for name, content in (("truth.json", truth), ("found.json", results)):
        (folder / name).write_text(json.dumps(content))
    return folder / "truth.json", folder / "found.json"


def pycocotools_precision(truth_file, results_file, overlaps, heights):
    truth = COCO(truth_file)
    results = truth.loadRes(str(results_file))
    for result in results.anns.values():
        result["area"] = result["bbox"][3]
    scorer = COCOeval(truth, results, "bbox")
    scorer.params.areaRng, scorer.params.maxDets, scorer.params.iouThrs = [heights], [100], overlaps
    scorer.evaluate()
    scorer.accumulate()
    return scorer.eval["precision"].mean(axis=(1, 2, 3, 4))


@given(st.integers(0, 10**6), st.sampled_from([0.25, 0.5, 0.8]), st.sampled_from([(0, math.inf), (30, 60)]))
def test_average_precision_is_pycocotools(tmp_path_factory, seed, iou, heights):
    files = random_case(tmp_path_factory.mktemp("case"), seed)
    ours = evaluate(*files, iou=iou, min_height=heights[0], max_height=heights[1])
    theirs = pycocotools_precision(*files, np.r_[iou, np.linspace(0.5, 0.95, 10)], heights)
    assert ours.average_precision == pytest.approx(theirs[0], abs=1e-12)
    assert ours.coco_average_precision == pytest.approx(theirs[1:].mean(), abs=1e-12)


@given(st.integers(0, 10**6))
def test_a_suggested_threshold_does_what_it_promises(tmp_path_factory, seed):
    truth, results = random_case(tmp_path_factory.mktemp("case"), seed)
    whole = evaluate(truth, results)
    point = whole.suggested
    results.write_text(
        json.dumps([row for row in json.loads(results.read_text()) if row["score"] >= point.threshold])
    )
    cut = evaluate(truth, results).curve
    assert (cut.miss_rate[-1], cut.false_alarms_per_image[-1]) == (
        point.miss_rate,
        point.false_alarms_per_image,
    )
    assert sum(band.people for band in whole.by_height) == whole.people
    assert sum(band.people * band.found for band in whole.by_height) == pytest.approx(cut.hits[-1])


def test_the_published_hog_result_on_caltech(data):
    scores = data / "caltech-scores"
    assert round(evaluate(scores / "truth.json", scores / "hog.json", min_height=50).lamr, 4) == 0.6846


def test_the_log_average_worked_by_hand():
    labels = scenes([(0, 0, 50), (100, 0, 50), (200, 0, 50), (300, 0, 50)], *[[]] * 9)
    # One hit, then a false alarm at 0.1 an image, then two more hits.
    results = {0: found((0, 0, 50, 0.9), (100, 0, 50, 0.7), (200, 0, 50, 0.6)), 5: found((0, 0, 50, 0.8))}
    evaluation = evaluate(labels, results)
    assert evaluation.lamr == pytest.approx(0.75 ** (4 / 9) * 0.25 ** (5 / 9))
    assert (evaluation.suggested.threshold, evaluation.suggested.precision) == (0.6, 0.75)


def test_a_tie_earns_nothing():
    labels = scenes([(0, 0, 50)], [], [])
    results = {0: found((0, 0, 50, 0.5)), 1: found(*[(0, 0, 50, 0.5)] * 4)}
    assert evaluate(labels, results).lamr == 1


def test_perfect_and_empty_results():
    labels = scenes([(0, 0, 50), (100, 0, 50)])
    perfect = evaluate(labels, {0: found((0, 0, 50, 1), (100, 0, 50, 1))})
    assert (perfect.lamr, perfect.average_precision) == (pytest.approx(0.5 / 2), 1)
    figures = evaluate(labels, {}).figures()
    assert (figures["lamr"], figures["average_precision"], figures["suggested"]["threshold"]) == (1, 0, None)


def test_matching_rules():
    people = standing((0, 0, 100), (200, 0, 30))
    people[0, [0, 2]] += (-30, 30)  # a wide stride
    image = LabelledImage(1, "", people=people, ignored=np.array([[400.0, 0, 600, 200]]))
    cases = [
        ((2, 0, 100, 0.5), FALSE_ALARM),  # the person is taken by the next
        ((5, 5, 100, 0.9), HIT),
        ((200, 0, 30, 0.9), IGNORED),  # too short to count
        ((300, 0, 41, 0.9), FALSE_ALARM),  # short, but within the slack
        ((420, 20, 60, 0.9), IGNORED),
        ((420, 20, 60, 0.8), IGNORED),  # a region absorbs any number
        ((590, 20, 60, 0.9), FALSE_ALARM),  # mostly outside it
    ]
    rows, expected = zip(*cases, strict=True)
    assert tuple(match_image(image, found(*rows), min_height=50)) == expected


def test_boxes_are_scored_to_the_last_bit(tmp_path):
    xywh = np.random.default_rng(0).uniform(1, 100, (50, 4))
    rows = [{"image_id": 1, "bbox": box, "score": 1} for box in xywh.tolist()]
    (tmp_path / "truth.json").write_text(json.dumps({"images": [{"id": 1}], "annotations": rows}))
    (tmp_path / "found.json").write_text(json.dumps(rows))
    scored = evaluate(tmp_path / "truth.json", tmp_path / "found.json")
    assert scored.truth.xywh.tolist() == scored.found.xywh.tolist() == xywh.tolist()


def test_a_person_of_exactly_the_least_height_counts():
    assert (14.1 + 50) - 14.1 < 50
    assert evaluate(scenes([(0, 14.1, 50)]), {}, min_height=50).people == 1


@pytest.mark.parametrize(
    ("results", "settings", "message"),
    [
        ({}, {"iou": 0}, "above 0"),
        ({}, {"iou": 50}, "at most 1"),
        ({}, {"min_height": 9, "max_height": 8}, "not a range"),
        ({}, {"min_height": 60}, "its people are 50 to 50 px"),
        ({"a": found()}, {}, "no result is for a labelled image"),
        ({0: found((0, 0, 50, np.nan))}, {}, "NaN"),
    ],
)
def test_refusals(results, settings, message):
    with pytest.raises(PasserbyError, match=message):
        evaluate(scenes([(0, 0, 50)]), results, **settings)
