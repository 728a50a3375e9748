"""The stages of a recipe, on a network small enough to train from nothing in seconds."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit

from passerby import Detector, Model, boxes, sample
from passerby.covariance import CascadeSettings
from passerby.detection import fusion
from passerby.detection.search import Candidates
from passerby.labels import LabelledImage, Labels
from passerby.nets.graph import PIXELS, Graph, Layer
from passerby.nets.heads import Band
from passerby.training import build, calibration, verifying
from passerby.training.data.augmentation import Augmentation
from passerby.training.data.sources import Data, Source
from passerby.training.held_out import Outcomes
from passerby.training.muon import orthogonalised
from passerby.training.progress import Progress
from passerby.training.recipe import Primer, Recipe
from passerby.training.schedule import Schedule

SMALL = Graph(
    (Layer("a", PIXELS, 16, stride=2), Layer("b", "a", 16, stride=2), Layer("head", "b", 16, is_output=True))
)
RECIPE = Recipe(
    Schedule(6, crops=1, round=2, checks=3),
    Primer(Schedule(2, crops=1), Augmentation()),
    dense_graph=SMALL,
    bands=(Band("head", 20, 0, 60),),
)


@pytest.fixture(scope="module")
def data(clip):
    images = [
        LabelledImage(
            number, "clip", sample.CLIP, Detector().detect(clip[number - 1]).xyxy, frame=number, in_video=True
        )
        for number in range(1, len(clip), 15)
    ]
    return Data([Source(Labels(images))], [Source(Labels(images))])


@pytest.fixture(autouse=True)
def few_drawings(monkeypatch):
    monkeypatch.setattr("passerby.training.data.crops.DRAWN", 20)


def built(data, recipe=RECIPE, stop_at=2.0, threads=2, **options):
    """The model, and what was reported on the way."""
    reports = []

    def report(stage, share):
        reports.append((stage, share))
        if share >= stop_at:
            raise KeyboardInterrupt

    return build.build(data, recipe, threads, Progress(report), **options), reports


@pytest.fixture
def interrupted(data, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        built(data, stop_at=0.85, checkpoint=tmp_path / "unfinished")
    return tmp_path / "unfinished"


def test_a_run_resumes_within_a_stage_to_the_very_same_model_on_any_number_of_threads(data, interrupted):
    whole, reports = built(data)
    assert any("held-out AP" in stage for stage, _ in reports)
    assert [share for _, share in reports] == sorted(share for _, share in reports)
    resumed, fewer = built(data, threads=1, checkpoint=interrupted)
    assert resumed.fingerprint == whole.fingerprint and fewer[0][1] > 0


WIDER = Graph((SMALL.layers[0], replace(SMALL.layers[1], channels=32), SMALL.layers[2]))


@pytest.mark.parametrize("change", [{"dense_graph": WIDER}, {"seed": 1}, {"gate": 0.0}], ids=list)
def test_another_recipes_checkpoint_is_never_resumed(data, interrupted, change):
    assert built(data, replace(RECIPE, **change), checkpoint=interrupted)[1][0][1] == 0


def test_other_labels_or_a_damaged_checkpoint_start_afresh(data, interrupted):
    fewer = Data([data.training[0].subset([0, 1])], data.held_out)
    assert built(fewer, checkpoint=interrupted)[1][0][1] == 0
    interrupted.write_bytes(interrupted.read_bytes()[:2000])
    assert built(fewer, checkpoint=interrupted)[1][0][1] == 0


def test_a_cascade_learned_from_the_networks_candidates_tells_people_from_the_rest(
    data, picture, monkeypatch
):
    monkeypatch.setattr(verifying, "CROPS", 200)
    monkeypatch.setattr(verifying, "CROPS_A_STAGE", 100)
    recipe = Recipe(Schedule(1, learning_rate=0, crops=2), cascade=CascadeSettings.detector(stages=(8, 8)))
    model, _ = built(replace(data, held_out=()), recipe, start=Model.bundled())
    people = Detector(min_height=64).detect(picture).xyxy
    alone = Detector(model.half("k-tangent"), min_height=64, threshold=0).detect(picture)
    assert model.cascade is not Model.bundled().cascade
    assert (boxes.iou(people, alone[:15].xyxy).max(axis=1) > 0.4).sum() >= 3


def test_calibration_finds_the_true_odds():
    rng = np.random.default_rng(0)
    votes, sizes = rng.normal(0, 1.5, 20_000), np.exp(rng.uniform(2.5, 4.5, 20_000))
    found = Candidates.scored(boxes.around(np.zeros((len(votes), 2)), sizes, 0.4), fusion.PROPOSAL, votes)
    true, weights = 2 * votes + np.log(sizes / 32) - 1, fusion.uncalibrated()
    results = Outcomes(found, votes, rng.random(len(votes)) < expit(true), 0)
    weights[fusion.PROPOSED] = calibration.fitted(weights[fusion.PROPOSED], fusion.PROPOSED, results)
    assert np.abs(expit(fusion.log_odds(weights, found.evidence, found.boxes)) - expit(true)).max() < 0.05


def test_muon_keeps_a_matrixs_directions_and_evens_out_their_lengths():
    matrix = (
        torch.randn(32, 200, generator=torch.Generator().manual_seed(0)) * torch.logspace(-1, 0, 32)[:, None]
    )
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    torch.testing.assert_close(
        left.T @ orthogonalised(matrix) @ right.T, 0.9 * torch.eye(32), atol=0.3, rtol=0
    )
