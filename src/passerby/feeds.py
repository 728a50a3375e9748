"""Generators that run in threads of their own, ahead of whoever takes their items."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from time import monotonic
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Feed(Generic[Item]):
    """For one use. A source's exception reaches the taker after the items that came before it.

    Args:
        depth: how many items may wait.
        grace: seconds that the sources get to close, once the taker has gone.
        is_perishable: such an item never waits for room, but replaces all that wait.
    """

    def __init__(self, depth: int, grace: float, is_perishable: Callable[[Item], bool] | None = None) -> None:
        self.stop = threading.Event()
        """Set when the taker has gone, for sources that wait on something else."""
        self._depth, self._grace, self._is_perishable = depth, grace, is_perishable
        self._waiting: deque[Item] = deque()
        self._changed, self._failure = threading.Condition(), list[BaseException]()

    def items(self, source: Generator[Item, None, None]) -> Generator[Item, None, None]:
        """Each item as soon as it is made."""
        with self._running([source]) as (ended,):
            while True:
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting or ended.is_set())
                    if not self._waiting:
                        return
                    item = self._waiting.popleft()
                    self._changed.notify_all()
                yield item

    def batches(
        self, sources: Sequence[Generator[Item, None, None]], pause: float
    ) -> Generator[list[Item], None, None]:
        """All that has come, every `pause` seconds. Waking for each item would take the GIL too often."""
        with self._running(sources) as running:
            while running:
                running[0].wait(pause)
                running = [ended for ended in running if not (ended.is_set() or self._failure)]
                with self._changed:
                    batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
                    self._changed.notify_all()
                yield batch

    @contextmanager
    def _running(self, sources: Sequence[Generator[Item, None, None]]) -> Iterator[list[threading.Event]]:
        # Not Thread.join and is_alive: interrupted by Ctrl-C, they can take a running thread for ended.
        started: list[threading.Event] = []
        try:
            for source in sources:
                ended = threading.Event()
                # A daemon, because a source that waits on a lost camera must not keep the process alive.
                threading.Thread(
                    target=self._fill, args=(source, ended), name="passerby", daemon=True
                ).start()
                started.append(ended)
            yield started
            if self._failure:
                raise self._failure[0]
        finally:
            with self._changed:
                self.stop.set()
                self._changed.notify_all()
            deadline = monotonic() + self._grace
            for ended in started:
                ended.wait(max(0, deadline - monotonic()))

    def _fill(self, source: Generator[Item, None, None], ended: threading.Event) -> None:
        try:
            with closing(source):
                for item in source:
                    with self._changed:
                        if self._is_perishable and self._is_perishable(item):
                            self._waiting.clear()
                        self._changed.wait_for(lambda: len(self._waiting) < self._depth or self.stop.is_set())
                        if self.stop.is_set():
                            break
                        self._waiting.append(item)
                        self._changed.notify_all()
        except BaseException as error:
            self._failure.append(error)
        with self._changed:
            ended.set()
            self._changed.notify_all()
