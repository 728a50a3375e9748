import threading
from itertools import count

import pytest

from passerby.feeds import Feed


def failing():
    yield from range(10)
    raise KeyError


@pytest.mark.parametrize("batched", [False, True])
def test_a_failure_comes_after_what_was_made_before_it(batched):
    feed, taken = Feed(3, 1), []
    with pytest.raises(KeyError):
        for each in feed.batches([failing()], 0.001) if batched else feed.items(failing()):
            taken += each if batched else [each]
    assert taken == list(range(10))


def test_a_source_runs_only_so_far_ahead_and_is_closed_when_the_taker_goes():
    made, closed = [], threading.Event()

    def endless():
        try:
            yield from (made.append(number) for number in count())
        finally:
            closed.set()

    items = Feed(3, 10).items(endless())
    next(items)
    items.close()
    assert closed.is_set() and len(made) <= 5
