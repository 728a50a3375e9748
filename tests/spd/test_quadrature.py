import numpy as np
import pytest
from numpy.testing import assert_allclose

from passerby.spd.quadrature import MAX_CONDITION, log_rules


@pytest.mark.parametrize(("dtype", "accuracy"), [(np.float32, 1e-5), (np.float64, 1e-11)])
def test_every_rule_is_the_logarithm_within_its_reach(dtype, accuracy):
    reaches, nodes = log_rules(np.dtype(dtype))
    assert reaches[-1] >= MAX_CONDITION[np.dtype(dtype)]
    for reach, (shifts, weights) in zip(reaches[reaches >= 1], nodes[reaches >= 1].mT, strict=True):
        x = np.geomspace(reach**-0.5, reach**0.5, 1001, dtype=float)
        assert_allclose(
            (x - 1) * (weights / (x[:, None] + shifts)).sum(axis=1), np.log(x), rtol=0, atol=accuracy
        )
