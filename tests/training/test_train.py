"""Training on a made-up thermal camera, where people are bright ovals unknown to the bundled model."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

from passerby import Detector, Model, PasserbyError, boxes, evaluate, train
from passerby.cli import run
from passerby.detection import fusion
from passerby.detection.search import Candidates

EFFORT = 0.15


def thermal(folder, count, seed, black_hot=False, people=5):
    rng = np.random.default_rng(seed)
    truth = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "Person"}]}
    for index in range(count):
        image = Image.fromarray(rng.integers(70, 150, (9, 12), np.uint8)).resize((160, 120))
        draw = ImageDraw.Draw(image)
        for place in rng.permutation(12)[:people].tolist():
            x, y, height = place % 4 * 40 + 10, place // 4 * 40 + 8, int(rng.integers(13, 21))
            draw.ellipse([x, y, x + 0.7 * height, y + height], fill=230)
            truth["annotations"].append(
                {"image_id": index, "category_id": 1, "bbox": [x, y, 0.7 * height, height]}
            )
        draw.line(rng.integers(0, 160, 4).tolist(), fill=220, width=3)
        image = image.filter(ImageFilter.GaussianBlur(0.8)).point(
            lambda level: 255 - level if black_hot else level
        )
        image.save(folder / f"{index}.png")
        truth["images"].append({"id": index, "file_name": f"{index}.png"})
    (folder / "labels.json").write_text(json.dumps(truth))
    return folder / "labels.json"


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    return thermal(tmp_path_factory.mktemp("camera"), 30, seed=0)


@pytest.fixture(scope="module")
def model(labels):
    return train(labels, both_polarities=True, effort=EFFORT)


@pytest.mark.parametrize("black_hot", [False, True])
def test_it_learns_the_camera_in_both_polarities(model, tmp_path, black_hot):
    unseen = thermal(tmp_path, 20, seed=1, black_hot=black_hot)
    ours, stock = (evaluate(unseen, Detector(each, threshold=0)).lamr for each in (model, None))
    assert ours < 0.2 and ours < stock / 2


def test_the_labels_decide_the_heights(model):
    assert Detector(model).height_range(2000) == (10, 40)
    assert model.provenance["verdict"]["word"] == "better"
    assert model.provenance["held_out"]["trained"]["lamr"] < model.provenance["held_out"]["bundled"]["lamr"]


def test_sizes_unlike_the_labelled_ones_are_doubted_but_no_more_so_by_training_twice():
    people = boxes.around(np.zeros((3, 2)), np.array([10.0, 20, 60]), 0.4)
    found, plain = Candidates.scored(people, fusion.PROPOSAL, np.zeros(3)), fusion.uncalibrated()
    once = fusion.expecting(plain, 20, 0.5)
    expected = -(np.log([0.5, 1, 3]) ** 2) / (2 * 0.5**2)
    np.testing.assert_allclose(fusion.log_odds(once, found.evidence, people), expected, atol=1e-9)
    np.testing.assert_allclose(fusion.expecting(once, 20, 0.5), once)


def test_an_interrupted_run_resumes_to_the_very_same_model(labels, model, tmp_path, capsys):
    def interrupt(stage, share):
        if "Calibrating" in stage:
            raise KeyboardInterrupt

    output = tmp_path / "camera.safetensors"
    with pytest.raises(KeyboardInterrupt):
        train(
            labels,
            both_polarities=True,
            effort=EFFORT,
            checkpoint=tmp_path / f".{output.name}.unfinished",
            progress=interrupt,
        )
    assert run(["train", str(labels), "-o", str(output), "--both-polarities", "--effort", str(EFFORT)]) == 0
    printed = capsys.readouterr()
    assert "dense network" not in printed.err and "better than the bundled one" in printed.out
    assert Model.load(output).fingerprint == model.fingerprint
    assert list(tmp_path.glob("*.safetensors*")) == [output]


def test_too_few_people_and_bad_options_are_refused(labels, tmp_path):
    with pytest.raises(PasserbyError, match="has 4 people"):
        train(thermal(tmp_path, 4, seed=0, people=1))
    with pytest.raises(PasserbyError, match="effort"):
        train(labels, effort=0)


def test_images_that_are_all_ignored_are_refused(labels, tmp_path):
    truth = json.loads(labels.read_text())
    everything = {"category_id": 1, "bbox": [0, 0, 160, 120], "iscrowd": 1}
    truth["annotations"] += [everything | {"image_id": image["id"]} for image in truth["images"]]
    (tmp_path / "ignored.json").write_text(json.dumps(truth))
    with pytest.raises(PasserbyError, match="no background"):
        train(tmp_path / "ignored.json", images=labels.parent, effort=0.01)


def test_it_continues_from_an_earlier_model_and_never_writes_a_worse_one(
    labels, model, tmp_path, monkeypatch, capsys
):
    def spoilt(data, recipe, threads, progress, start, checkpoint):
        assert start.fingerprint == model.fingerprint and threads == 1
        assert all(5 <= image.frame <= 24 for image in data.training[0].images)
        return replace(start, fusion=-start.fusion)

    monkeypatch.setattr("passerby.training.build.build", spoilt)
    model.save(earlier := tmp_path / "earlier")
    options = "--model", str(earlier), "--threads", "1", "--frames", "5-24"
    assert run(["train", str(labels), "-o", str(tmp_path / "later"), *options]) == 1
    said = capsys.readouterr()
    assert f"worse than {earlier}" in said.out and "was not written" in said.err
    assert list(tmp_path.glob("[!.]*")) == [earlier]


@pytest.mark.parametrize(
    "earlier", ["k-tangent", Path(__file__).parents[1] / "detection/formats/1.safetensors"]
)
def test_a_model_without_the_dense_network_cannot_be_continued(labels, earlier):
    with pytest.raises(PasserbyError, match="cannot go on learning"):
        train(labels, model=earlier)


def test_grey_footage_is_not_taken_for_thermal(labels, monkeypatch):
    recipes = []
    monkeypatch.setattr(
        "passerby.training.build.build",
        lambda _, recipe, *__, start, checkpoint: recipes.append(recipe) or start,
    )
    train(labels)
    assert recipes[0].augmentation.inverted == 0 and recipes[0].augmentation.grey < 0.5
