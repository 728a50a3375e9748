"""Running tasks on this machine's cores."""

import queue
import threading
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import closing
from time import monotonic

from passerby.jobs.inputs import Kind
from passerby.jobs.work import Event, Job, Task

PULSE = (
    0.05  # seconds between deliveries. Waking the consumer for every event would fight workers for the GIL.
)
_BACKLOG = 4096  # events
_WIND_DOWN = 3.0  # seconds for workers to finish their frame and close their videos


def run_locally(job: Job, tasks: Sequence[Task], threads: int) -> Generator[list[Event], None, None]:
    """Events as they come, in batches that may be empty.

    Whole files share out better than the parts of one frame, so each thread takes a file of its own for as
    long as there are enough. The last files get the spare threads. Each camera has a worker to itself.
    """
    cameras = [task for task in tasks if task.input.kind is Kind.STREAM]
    files = deque(task for task in tasks if task.input.kind is not Kind.STREAM)
    queues = [deque([camera]) for camera in cameras] + [files] * min(threads, len(files))
    events: queue.Queue[Event | BaseException] = queue.Queue(_BACKLOG)
    stop = threading.Event()

    def work(waiting: deque[Task], sharing: int) -> None:
        try:
            while not stop.is_set() and (task := _take(waiting)):
                rivals = min(sharing, len(cameras) + len(files) + 1) if waiting is files else sharing
                with closing(job.events(task, max(1, threads // rivals))) as produced:
                    for event in produced:
                        events.put(event)
                        if stop.is_set():
                            return
        except BaseException as error:
            events.put(error)

    # Daemons, because a worker waiting on a lost camera must not keep the process alive after Ctrl-C.
    workers = [threading.Thread(target=work, args=(waiting, len(queues)), daemon=True) for waiting in queues]
    try:
        for worker in workers:
            worker.start()
        running = list(workers)
        while running:
            running[0].join(PULSE)
            running = [worker for worker in running if worker.is_alive()]
            arrived = [events.get() for _ in range(events.qsize())]
            yield [event for event in arrived if not isinstance(event, BaseException)]
            if failure := next((event for event in arrived if isinstance(event, BaseException)), None):
                raise failure
    finally:
        stop.set()
        for _ in range(events.qsize()):
            events.get()
        deadline = monotonic() + _WIND_DOWN
        for worker in filter(threading.Thread.is_alive, workers):
            worker.join(max(0, deadline - monotonic()))


def _take(waiting: deque[Task]) -> Task | None:
    try:
        return waiting.popleft()
    except IndexError:
        return None
