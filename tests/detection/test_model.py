import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

from passerby import Detector, Model, PasserbyError, boxes
from passerby.detection.model import BUNDLED, FORMAT, Perspective


def test_a_saved_model_comes_back_whole(tmp_path, picture):
    model = Model.bundled()
    model = replace(model, settings=replace(model.settings, perspective=Perspective(0.2, 0.07, 1.5, 4 / 3)))
    model.save(tmp_path / "a.safetensors")
    loaded = Model.load(tmp_path / "a.safetensors")
    assert (loaded.fingerprint, loaded.settings, loaded.provenance) == (
        model.fingerprint,
        model.settings,
        model.provenance,
    )
    np.testing.assert_array_equal(Detector(loaded).detect(picture).xyxy, Detector(model).detect(picture).xyxy)


def test_a_file_of_format_1_still_opens_and_finds_the_same_people(picture):
    """The file and its results are a record of that format. Never regenerate them."""
    folder = Path(__file__).parent / "formats"
    model = Model.load(folder / "1.safetensors")
    assert all((model.proposer, model.rescorer, model.cascade, model.settings.perspective))
    found, recorded = Detector(model).detect(picture), np.loadtxt(folder / "1.txt")
    assert boxes.iou(recorded, found.xyxy).max(axis=1).min() > 0.8


def test_the_bundled_model_is_small_and_says_where_it_is_from():
    assert BUNDLED.stat().st_size < 2_000_000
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
