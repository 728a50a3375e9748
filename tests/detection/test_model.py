import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from passerby import Detector, Model, PasserbyError, boxes, evaluate
from passerby.detection.model import BUNDLED
from passerby.detection.model_file import FORMAT
from passerby.detection.perspective import Perspective

FORMATS = Path(__file__).parent / "formats"


def test_a_saved_model_comes_back_whole(tmp_path, picture):
    model = Model.bundled()
    model = replace(
        model, settings=replace(model.settings, min_height=20, perspective=Perspective(0.2, 0.07, 1.5, 4 / 3))
    )
    model.save(tmp_path / "a.safetensors")
    loaded = Model.load(tmp_path / "a.safetensors")
    assert (loaded.fingerprint, loaded.settings, loaded.provenance) == (
        model.fingerprint,
        model.settings,
        model.provenance,
    )
    np.testing.assert_array_equal(Detector(loaded).detect(picture).xyxy, Detector(model).detect(picture).xyxy)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_file_of_each_format_opens_and_finds_the_same_people(picture, number, tmp_path):
    """The files and their results are a record of each format. Never regenerate them."""
    model = Model.load(FORMATS / f"{number}.safetensors")
    assert all((model.proposer, model.rescorer, model.cascade, model.settings.perspective))
    found, recorded = Detector(model).detect(picture), np.loadtxt(FORMATS / f"{number}.txt")
    assert boxes.iou(recorded, found.xyxy).max(axis=1).min() > 0.8
    model.save(tmp_path / "again")
    assert Model.load(tmp_path / "again").fingerprint == model.fingerprint


@pytest.mark.parametrize(
    ("scene", "min_height", "iou", "released"),
    [("fudan", 100, 0.5, 0.981), ("pets/near", 50, 0.5, 0.937), ("pets/far", 10, 0.25, 0.983)],
)
def test_a_migrated_model_scores_as_it_did(data, scene, min_height, iou, released):
    model = Model.load(FORMATS / "1.safetensors")
    model = replace(model, settings=replace(model.settings, perspective=None))
    detector = Detector(model, min_height=min_height, threshold=0)
    result = evaluate(data / scene / "truth.json", detector, iou=iou, min_height=min_height)
    assert result.average_precision == pytest.approx(released, abs=0.01)


def test_the_bundled_model_is_small_and_says_where_it_is_from():
    assert BUNDLED.stat().st_size < 4_000_000
    assert "INRIA" in Model.bundled().provenance["data"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: b"not a model at all",
        lambda whole: whole[:-5000] + bytes([whole[-5000] ^ 1]) + whole[-4999:],
        lambda whole: safetensors.numpy.save({"weights": np.zeros(3)}),
    ],
    ids=["empty", "truncated", "text", "one bit", "another program's"],
)
def test_a_damaged_file_is_named(tmp_path, damage):
    (tmp_path / "bad.safetensors").write_bytes(damage(BUNDLED.read_bytes()))
    with pytest.raises(PasserbyError, match=r"bad\.safetensors is damaged"):
        Model.load(tmp_path / "bad.safetensors")


def test_a_newer_or_missing_file_gets_its_own_message(tmp_path):
    header = {"passerby": json.dumps({"format": FORMAT + 1})}
    safetensors.numpy.save_file({"x": np.zeros(1)}, tmp_path / "new", header)
    with pytest.raises(PasserbyError, match="upgrade passerby"):
        Model.load(tmp_path / "new")
    with pytest.raises(PasserbyError, match="no such model"):
        Model.load(tmp_path / "absent")
