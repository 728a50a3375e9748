"""Scoring single windows, as the per-window benchmarks of the field do."""

import numpy as np

from passerby.arrays import Floats, Pixels
from passerby.detection import fusion
from passerby.detection.model import Model
from passerby.fdml.network import Network, Window
from passerby.resample import crops_of_each

PERSON_SHARE = 0.75


def score_windows(network: Network, windows: Pixels) -> Floats:
    """The vote's margin for (n, rows, columns, 3) windows of any size, framed as INRIA's are.

    The person is in the centre, and three quarters of the window tall.
    """
    rows, columns = windows.shape[1:3]
    box = network.window.around(Window(rows, columns, PERSON_SHARE * rows).centre)[0]
    parts = np.array_split(windows, len(windows) // 4096 + 1)
    return np.concatenate(
        [network.assess(crops_of_each(part, box, network.window.shape)).margin for part in parts]
    )


def fused_scores(model: Model, windows: Pixels) -> Floats:
    """The log-odds that detection would give such windows: the proposer's vote, and the rescorer's two."""
    assert model.proposer is not None and model.rescorer is not None
    evidence = np.full((len(windows), fusion.SCORES), np.nan)
    evidence[:, fusion.PROPOSAL] = score_windows(model.proposer, windows)
    evidence[:, fusion.FIRST_LOOK] = score_windows(model.rescorer, windows)
    evidence[:, fusion.SECOND_LOOK] = score_windows(model.rescorer, windows[:, :, ::-1])
    return fusion.log_odds(model.fusion, evidence, np.full(len(windows), PERSON_SHARE * windows.shape[1]))
