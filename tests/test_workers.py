import pytest

from passerby.workers import in_order


def test_results_from_before_a_failure_are_not_lost():
    def tasks():
        yield from range(7)
        raise OSError("cut short")

    results = []
    with pytest.raises(OSError, match="cut short"):
        for result in in_order(lambda number: -number, tasks(), 3):
            results.append(result)
    assert results == [0, -1, -2, -3, -4, -5, -6]
