"""Threads within one call. Work is cut so that results never depend on how many there are."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(threads: int, process: int) -> ThreadPoolExecutor:
    """One for each process, since a forked child inherits a pool without its threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="passerby")


def in_parallel(work: Callable[[Task], Result], tasks: Sequence[Task], threads: int) -> list[Result]:
    """`work` on each task, in order. The calling thread takes its share."""
    if threads == 1 or len(tasks) < 2:
        return [work(task) for task in tasks]
    waiting, results = iter(range(len(tasks))), {}

    def drain() -> None:
        for index in waiting:
            results[index] = work(tasks[index])

    helpers = [_pool(threads - 1, os.getpid()).submit(drain) for _ in range(min(threads, len(tasks)) - 1)]
    drain()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return [results[index] for index in range(len(tasks))]


def slices(count: int, threads: int, least: int, most: int) -> list[slice]:
    """Cut a range into parts of `least` to `most`, a few for each thread."""
    size = most if threads == 1 else min(max(-(-count // (2 * threads)), least), most)
    return [slice(first, first + size) for first in range(0, max(count, 1), size)]


def in_order(work: Callable[[Task], Result], tasks: Iterable[Task], threads: int) -> Iterator[Result]:
    """`work` on a stream of tasks, several at once. If the stream fails, what came before is given first."""
    running: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads, thread_name_prefix="passerby") as pool:
        failure, source = None, iter(tasks)
        while True:
            try:
                running.append(pool.submit(work, next(source)))
            except StopIteration:
                break
            except Exception as error:
                failure = error
                break
            if len(running) > threads:
                yield running.popleft().result()
        yield from (future.result() for future in running)
    if failure:
        raise failure
