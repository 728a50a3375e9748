from dataclasses import replace

import numpy as np
import pytest
import supervision
import torch
from PIL import Image

from passerby import Detections, Detector, Model, PasserbyError, adapt, boxes, sample
from passerby.cli import run
from passerby.detection.perspective import Perspective
from passerby.detections import Frame
from passerby.labels.labelled import no_boxes
from passerby.resample import resized
from passerby.training import footage, labelling
from passerby.training.architecture import BANDS, DENSE
from passerby.training.data.crops import Crop
from passerby.training.dense import DenseCourse
from passerby.training.learner import Learner
from passerby.training.mistakes import is_unasked
from passerby.training.teachers import OtherTeacher, OwnTeacher

GREY = np.full((120, 200, 3), 120, np.uint8)


def kept(frames, folder):
    numbered = (Frame(index + 1, index / 10, pixels) for index, pixels in enumerate(frames))
    return footage.sampled(numbered, folder, np.random.default_rng(0))


def labelled(frames, teacher, folder):
    return labelling.labelled(kept(frames, folder), teacher, 12, 2, lambda done: None)


def with_blocks(*places):
    pixels = GREY.copy()
    for left, top, right, bottom in places:
        pixels[top:bottom, left:right] = 20
    return pixels


def walker(index):
    return [10 + 4 * index, 40, 22 + 4 * index, 70]


def test_the_command_adapts_gives_a_verdict_and_shows_the_differences(film, clip, tmp_path, capsys):
    video, output = film(clip[:40], "<b>yard.mkv"), tmp_path / "model"
    assert run(["adapt", str(video), "-o", str(output), "--effort", "0.03", "--threads", "2"]) == 0
    said, model = capsys.readouterr(), Model.load(output)
    assert f"The new model is {model.provenance['verdict']['word']}" in said.out and " left" in said.err
    page = (tmp_path / "model.html").read_text()
    assert "&lt;b&gt;yard" in page and "Only the old model finds" in page
    perspective = model.settings.perspective
    assert perspective.slope > 0.1 and 0.12 < perspective.intercept + perspective.slope / 2 < 0.22
    expected = Detector(threshold=0.9).detect(clip[50]).xyxy
    assert (
        len(expected) and (boxes.iou(expected, Detector(model).detect(clip[50]).xyxy).max(axis=1) > 0.5).all()
    )


def test_another_teacher_is_asked_once_for_each_frame_and_a_worse_model_is_given_up(film, clip, monkeypatch):
    asked, detector = [], Detector(min_height=30)

    def spoilt(data, recipe, threads, progress, start):
        return replace(start, fusion=-start.fusion)

    monkeypatch.setattr("passerby.training.build.build", spoilt)
    model = adapt(
        film(clip[:40]), teacher=lambda pixels: asked.append(1) or detector.detect(pixels).to_supervision()
    )
    assert len(asked) == 40 and model.provenance["verdict"]["word"] == "worse"
    assert model.fusion is Model.bundled().fusion


def test_where_all_is_ignored_only_straying_from_the_old_network_costs(clip):
    network, learner = Model.bundled().proposer.network, Learner(DENSE, 0)
    crops = [Crop(resized(clip[0], (96, 128)), no_boxes(), no_boxes(), np.array([[0.0, 0, 128, 96]]))]
    same = {name: torch.tensor(own) for name, own in network(crops[0].pixels[None]).items()}
    bolder = {name: own + 1 for name, own in same.items()}
    anchored, free = DenseCourse(None, BANDS, 1, anchor=network), DenseCourse(None, BANDS, 1)
    assert anchored.loss_of(learner, same, crops) == free.loss_of(learner, bolder, crops) == 0
    assert anchored.loss_of(learner, bolder, crops) > 0


def test_too_little_evidence_writes_nothing(film, clip, tmp_path, capsys):
    video = film([clip[0]] * 25)
    assert run(["adapt", str(video), "-o", str(tmp_path / "model")]) == 1
    assert "too little to learn from" in capsys.readouterr().err
    assert list(tmp_path.glob("[!.]*")) == [video]


def test_the_own_teacher_finds_people_who_are_upside_down(clip):
    people, (rows, columns) = Detector(threshold=0.9).detect(clip[0]).xyxy, clip[0].shape[:2]
    turned, flipped = clip[0][::-1, ::-1], [columns, rows] * 2 - people[:, [2, 3, 0, 1]]

    def odds(patches):
        found, odds = OwnTeacher(Model.bundled(), 12)(turned, patches)
        return np.where(boxes.iou(flipped, found) > 0.5, odds, -4).max(axis=1)

    assert len(people) and (odds(flipped) > 0).all() and odds(flipped).mean() > odds(flipped[:0]).mean()


def test_someone_who_stands_still_is_not_background(clip, tmp_path):
    person = Detector(threshold=0.9).detect(clip[0]).xyxy[:1]
    left, top, right, bottom = person[0].round().astype(int) + np.array([-4, -4, 4, 4])
    frames = np.array(clip[::6])
    frames[:, top:bottom, left:right] = clip[0][top:bottom, left:right]
    grass = np.array([[100.0, 220, 120, 270]])
    for image in labelled(frames, OwnTeacher(Model.bundled(), 12), tmp_path):
        marked = np.vstack([image.people, image.ignored])
        assert is_unasked(np.vstack([person, grass]), marked).tolist() == [True, False]


def test_tracks_carry_sure_sightings_and_the_rest_of_what_moves_is_ignored(tmp_path):
    flag = [150, 85, 162, 115]

    class Teacher:
        trusts_still = False

        def __call__(self, pixels, patches):
            index = (np.flatnonzero(pixels[50, :, 0] == 20)[0] - 10) // 4
            seen = [flag] + [walker(index)] * int(index != 12)
            return np.array(seen, float), np.array([3.0, 3.0 if index in (5, 6) else -2.0][: len(seen)])

    cars = [[180 - 5 * index, 5, 200 - 5 * index, 20] for index in range(36)]
    frames = [with_blocks(walker(index), car, *[flag] * (index % 3 == 0)) for index, car in enumerate(cars)]
    for index, image in enumerate(labelled(frames, Teacher(), tmp_path)):
        if index < 24:
            np.testing.assert_allclose(image.people, [walker(index)])
        elif index > 26:
            assert not len(image.people) and is_unasked(np.array([walker(index)]), image.ignored).all()
        assert is_unasked(np.array([cars[index], flag, [60, 90, 72, 115]]), image.ignored).tolist() == [
            1,
            1,
            0,
        ]


def test_frames_too_far_apart_for_tracks_still_give_labels(clip, tmp_path):
    frames = (Frame(index, 30.0 * index, pixels) for index, pixels in enumerate(clip[::10]))
    runs = footage.sampled(frames, tmp_path, np.random.default_rng(0))
    images = labelling.labelled(runs, OwnTeacher(Model.bundled(), 24), 24, 2, lambda done: None)
    assert len(images) == 6 and all(len(image.people) for image in images)


def test_another_teachers_other_classes_are_no_people_and_its_faults_are_named():
    found = supervision.Detections(
        np.array([[0.0, 0, 9, 20], [30, 0, 60, 20]]), data={"class_name": np.array(["Person", "car"])}
    )
    people, odds = OtherTeacher(lambda _: found)(GREY, None)
    assert people.tolist() == [[0, 0, 9, 20]] and odds[0] > 5
    faults = {"Detections, not list": [], "in pixels": Detections(np.array([[0, 0, 0.5, 1]]), np.ones(1))}
    faults["from 0 to 1"] = Detections(found.xyxy, np.array([80, 90]))
    for words, wrong in faults.items():
        with pytest.raises(PasserbyError, match=words):
            OtherTeacher(lambda _, wrong=wrong: wrong)(GREY, None)
    with pytest.raises(PasserbyError, match="must be a function"):
        adapt(sample.CLIP, teacher=Detector())


def test_long_footage_is_kept_in_bounded_space_and_mostly_where_something_moves(tmp_path):
    frames = (with_blocks(walker(index % 40)) if 2000 <= index < 2100 else GREY for index in range(3000))
    runs = kept(frames, tmp_path)
    numbers = [image.frame for run in runs for image in run.images]
    assert len(numbers) == 200 and numbers == sorted(numbers) and set(range(2001, 2101)) <= set(numbers)
    assert len(list(tmp_path.iterdir())) == 200 + sum(run.scenery is not None for run in runs)
    assert all((np.asarray(Image.open(run.scenery)) == GREY).all() for run in runs if run.scenery)


def test_perspective_needs_people_who_follow_a_line():
    rng = np.random.default_rng(0)
    centres = rng.uniform(100, 400, (200, 2))
    fitted = Perspective.fitted(boxes.around(centres, 10 + 0.2 * centres[:, 1], 0.4), 500, 600)
    assert (fitted.slope, fitted.intercept) == pytest.approx((0.2, 0.02))
    assert Perspective.fitted(boxes.around(centres, rng.uniform(20, 120, 200), 0.4), 500, 600) is None
    for heights, breadth in ((90 - 0.1 * centres[:, 1], 0.4), (10 + 0.2 * centres[:, 1], 0.9)):  # from above
        assert Perspective.fitted(boxes.around(centres, heights, breadth), 500, 600) is None


def test_the_command_hands_on_a_webcams_number_and_the_view(monkeypatch, tmp_path):
    asked = []

    def read_frames(source, view):
        asked.append((source, view.rotate))
        raise PasserbyError("no such webcam")

    monkeypatch.setattr("passerby.training.adaptation.read_frames", read_frames)
    assert run(["adapt", "0", "--rotate", "90", "-o", str(tmp_path / "model")]) == 1
    assert asked == [(0, 90)]
