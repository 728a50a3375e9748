"""Running an iterator in a thread of its own, ahead of whoever consumes it."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")


def prefetched(
    produce: Callable[[threading.Event], Generator[T, None, None]],
    depth: int,
    perishable: Callable[[T], bool],
) -> Generator[T, None, None]:
    """The items of `produce(stop)`, made up to `depth` ahead. `stop` is set when the consumer has gone.

    A perishable item never waits for room: it replaces all that the consumer has not yet taken.
    An exception reaches the consumer after the items that came before it.
    """
    waiting: deque[T] = deque()
    changed, stop = threading.Condition(), threading.Event()
    outcome: list[BaseException | None] = []

    def work() -> None:
        failure = None
        try:
            with closing(produce(stop)) as items:
                for item in items:
                    with changed:
                        if perishable(item):
                            waiting.clear()
                        changed.wait_for(lambda: len(waiting) < depth or stop.is_set())
                        if stop.is_set():
                            break
                        waiting.append(item)
                        changed.notify_all()
        except BaseException as error:
            failure = error
        with changed:
            outcome.append(failure)
            changed.notify_all()

    thread = threading.Thread(target=work, name="passerby-decode", daemon=True)
    thread.start()
    try:
        while True:
            with changed:
                changed.wait_for(lambda: waiting or outcome)
                if not waiting:
                    break
                item = waiting.popleft()
                changed.notify_all()
            yield item
        if outcome[0] is not None:
            raise outcome[0]
    finally:
        with changed:
            stop.set()
            changed.notify_all()
        thread.join(1)  # a read from a stalled camera ends only at its timeout
