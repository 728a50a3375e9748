"""The kernel that scores windows: eq. 9 of Sanin et al. (2012), for 16 learners at a time.

Lanes hold learners rather than windows. So they are full for a batch of any size, a rejected window leaves
none idle, and no score can depend on its neighbours in the batch.
"""

import numpy as np

from passerby.arrays import Floats, Integers
from passerby.covariance.descriptors import CONTEXT, DESCRIPTOR, describe, window_context
from passerby.covariance.integrals import MOMENTS
from passerby.simd.jit import kernel
from passerby.simd.lanes import LANES, lane, load, registers, splat
from passerby.simd.memory import aligned_empty
from passerby.spd.rational_kernels import PACKED, tangent_term, weighted_sum


def in_lanes(values: Floats) -> Floats:
    """(learners, ...) as (blocks, ..., 16). Spare lanes are zero."""
    padded = np.pad(values, [(0, -len(values) % LANES)] + [(0, 0)] * (values.ndim - 1))
    blocks = np.moveaxis(padded.reshape(len(padded) // LANES, LANES, *values.shape[1:]), 1, -1)
    out = aligned_empty(blocks.shape, np.float32)
    out[...] = blocks
    return out


@kernel
def score_windows(
    integrals: Integers,
    window: tuple[int, int, int, int],
    regions: Integers,
    normalisation: tuple[float, float],
    linear: Floats,
    spaces: Floats,
    nodes: Floats,
    work: Integers,
    stages: Floats,
    out: Floats,
) -> None:
    """Fill `out` (images, rows, columns) with the scores of a lattice of windows.

    window: its rows and columns of cells, a cell's pixels, and the lattice's step in cells.
    regions: (learners, 5). normalisation: the variance floor and the ridge.
    linear: (blocks, 49, 16), weights on the descriptor, then a constant.
    spaces: (blocks, K, 2, 36, 16), poles and their weights.
    nodes: (blocks, nodes, 2, 16), shifts and residues.
    work: (blocks, 2), how many spaces and nodes are in use.
    stages: (learners, 3), a threshold, what a window rejected there gains, and the share of the stage's score
    that the next threshold sees.
    """
    rows, columns, cell, step = window
    floor, ridge = normalisation
    banks, learners = integrals.shape[3], len(regions)
    across = integrals.shape[2] * banks * MOMENTS
    down = integrals.shape[1] * across

    places = np.empty(len(linear) * LANES * 4, np.int64)
    for index in range(len(linear) * LANES):
        source = min(index, learners - 1)
        bank, top, left = regions[source, 0], regions[source, 1], regions[source, 2]
        places[4 * index] = top * down + left * across + bank * MOMENTS
        places[4 * index + 1] = (regions[source, 3] - top) * down
        places[4 * index + 2] = (regions[source, 4] - left) * across
        places[4 * index + 3] = bank * CONTEXT
    contexts = np.empty(banks * CONTEXT, np.float32)
    descriptors = registers(splat(np.float32(0), LANES), DESCRIPTOR)

    for image in range(out.shape[0]):
        for row in range(out.shape[1]):
            for column in range(out.shape[2]):
                origin = image * banks * MOMENTS + (row * down + column * across) * step
                box = (column * step * cell, row * step * cell, columns * cell, rows * cell)
                for bank in range(banks):
                    at = origin + bank * MOMENTS
                    window_context(
                        integrals, at, rows * down, columns * across, box, floor, contexts, bank * CONTEXT
                    )

                score, tested, passing = np.float32(0), np.float32(0), True
                for block in range(len(linear)):
                    describe(integrals, origin, places, block * LANES * 4, contexts, ridge, descriptors)
                    at = block * (DESCRIPTOR + 1) * LANES
                    outputs = load(linear, at + DESCRIPTOR * LANES, LANES)
                    outputs += weighted_sum(descriptors, DESCRIPTOR, linear, at)
                    for space in range(work[block, 0]):
                        pole = (block * spaces.shape[1] + space) * 2 * PACKED * LANES
                        for node in range(work[block, 1]):
                            at = (block * nodes.shape[1] + node) * 2 * LANES
                            term = tangent_term(descriptors, load(nodes, at, LANES), spaces, pole)
                            outputs += term * load(nodes, at + LANES, LANES)

                    for index in range(min(LANES, learners - block * LANES)):
                        learner = block * LANES + index
                        score += lane(outputs, index)
                        tested += lane(outputs, index)
                        if tested < stages[learner, 0]:
                            score, passing = score + stages[learner, 1], False
                            break
                        tested *= stages[learner, 2]
                    if not passing:
                        break
                out[image, row, column] = score
