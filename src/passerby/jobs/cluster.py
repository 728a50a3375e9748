"""Running tasks on a Dask cluster, whose workers see the files at the same paths."""

import logging
import pickle
import queue
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from passerby.errors import PasserbyError, import_extra
from passerby.io.addresses import public_name
from passerby.jobs.inputs import Kind
from passerby.jobs.work import Event, Finished, Job, Task, code_fingerprint

log = logging.getLogger(__name__)

_CONNECT_SECONDS = 10
_IMAGES_A_BATCH = 32  # Dask spends about as long on a task as the detector does on a small image
_BATCHES_A_THREAD = 4
_IN_FLIGHT = 2048  # batches


def run_on_cluster(
    job: Job, tasks: Sequence[Task], address: str, threads: int
) -> Generator[list[Event], None, None]:
    """Events as they come, in batches that may be empty. `threads` is for each task.

    Workers only return results, and each batch's are taken once. So a batch that Dask runs again, after its
    worker has died, is neither lost nor counted twice.
    """
    if not tasks:
        return
    distributed = import_extra("distributed", "cluster", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise PasserbyError(f"{public_name(address)}: no Dask scheduler answers at this address") from None
    with client:
        slots = sum(client.nthreads().values())
        if not slots:
            log.warning("%s has no workers yet; waiting for one", public_name(address))
        # Made by a task rather than scattered, the job can be made again when the worker holding it dies.
        shared = client.submit(_unpacked, pickle.dumps(job), code_fingerprint(), pure=False)
        waiting = _batches(tasks, max(slots, 2))
        running: dict[Any, list[Task]] = {}
        ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
        while True:
            for batch in islice(waiting, _IN_FLIGHT - len(running)):
                future = client.submit(_run, shared, _Sealed(batch), threads, pure=False)
                running[future] = batch
                future.add_done_callback(ended.put)
            if not running:
                return
            try:
                future = ended.get(timeout=1)
            except queue.Empty:
                if client.status != "running":
                    raise PasserbyError(f"{public_name(address)}: lost the scheduler") from None
                yield []
                continue
            batch = running.pop(future)
            try:
                events = future.result()
            except distributed.KilledWorker:
                reason = "its batch brought down several workers in turn, perhaps for lack of memory"
                events = [(task.index, Finished(f"{task.input.name}: {reason}")) for task in batch]
            except CancelledError:
                raise PasserbyError(f"{public_name(address)}: lost the scheduler") from None
            except (ImportError, RuntimeError) as error:  # Dask's word for a task that it cannot unpickle
                raise PasserbyError(
                    f"{public_name(address)}: is passerby installed on the scheduler and every worker? "
                    f"({str(error).strip().splitlines()[0]})"
                ) from error
            future.release()
            yield events


class _Sealed:
    """Keeps Dask from searching a batch, field by field, for futures."""

    def __init__(self, tasks: list[Task]) -> None:
        self.tasks = tasks


def _batches(tasks: Sequence[Task], slots: int) -> Iterator[list[Task]]:
    """Each video alone, and first, so that none is left running at the end; then runs of images."""
    yield from ([task] for task in tasks if task.input.kind is not Kind.IMAGE)
    images = [task for task in tasks if task.input.kind is Kind.IMAGE]
    size = max(1, min(_IMAGES_A_BATCH, len(images) // (_BATCHES_A_THREAD * slots)))
    yield from (images[first : first + size] for first in range(0, len(images), size))


def _unpacked(job: bytes, code: str) -> Job:
    if code != code_fingerprint():
        raise PasserbyError("a worker has another version of passerby: install the same one everywhere")
    return pickle.loads(job)


def _run(job: Job, batch: _Sealed, threads: int) -> list[Event]:
    return [event for task in batch.tasks for event in job.events(task, threads)]
