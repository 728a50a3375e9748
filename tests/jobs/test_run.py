import errno
import os
import shutil
import signal
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from joblib.externals.loky import ProcessPoolExecutor

from passerby import Detections, Detector, PasserbyError
from passerby.detection.zones import Zones
from passerby.io.view import View
from passerby.jobs import local, work
from passerby.jobs.inputs import list_inputs
from passerby.jobs.ledger import ledger_path
from passerby.jobs.local import run_locally
from passerby.jobs.run import Run
from passerby.jobs.sinks import ResultSink
from passerby.jobs.work import Job
from passerby.labels.results import FORMATS
from tests.jobs.commands import lines, make_photos, make_video

OUT = Path("out.jsonl")


@pytest.fixture(autouse=True)
def archive(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_photos(Path("in"), 3)
    make_video(Path("in/a.mp4"), 8)
    make_video(Path("in/b.mp4"), 3, start=30)


def new_run(job=None, **options):
    inputs = list_inputs(["in"])
    return Run(job or Job(Detector()), inputs, ResultSink(inputs, OUT, FORMATS["jsonl"]), **options)


def worked_on(job=None, *, threads=1, fresh=False, **options):
    """The names of the files that a run really had to process."""
    names = []

    def workers(job, tasks):
        names.extend(Path(task.input.name).name for task in tasks)
        return run_locally(job, tasks, threads)

    new_run(job, **options).execute(workers, len, fresh=fresh)
    return names


def backwards(job, tasks):
    return (list(job.events(task, 1)) for task in reversed(tasks))


def test_results_do_not_depend_on_threads_or_on_who_finishes_first():
    job = Job(Detector(), track=True, min_duration=0.1)
    worked_on(job)
    expected = OUT.read_text()
    assert len(lines(OUT)) == 14 and "track_id" in expected
    worked_on(job, threads=3, fresh=True)
    assert OUT.read_text() == expected
    new_run(job).execute(backwards, len, fresh=True)
    assert OUT.read_text() == expected
    OUT.unlink()
    assert worked_on(job) == [] and OUT.read_text() == expected


def test_only_new_and_changed_files_are_done_again():
    worked_on()
    before = Path("in/001.jpg").stat()
    shutil.copy("in/002.jpg", "in/0.jpg")
    Path("in/001.jpg").write_bytes(Path("in/001.jpg").read_bytes())
    os.utime("in/001.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    Path("in/000.jpg").unlink()
    make_video(Path("in/a.mp4"), 4)
    assert worked_on() == ["0.jpg", "001.jpg", "a.mp4"]
    resumed = OUT.read_text()
    assert len(worked_on(fresh=True)) == 5 and OUT.read_text() == resumed


def test_any_change_of_options_model_or_code_is_another_job(monkeypatch):
    other_model = Detector()
    other_model.model = type("Other", (), {"fingerprint": "other"})
    square = [(0, 0), (90, 0), (90, 90), (0, 90)]
    jobs = [
        *(
            Job(Detector(**option))
            for option in ({}, {"min_height": 20}, {"max_height": 20}, {"threshold": 0.4})
        ),
        *(Job(Detector(), zones=Zones.of(corners)) for corners in (square, square[:3])),
        *(Job(Detector(), **{name: 2}) for name in ("fixed_camera", "track", "min_duration", "every")),
        *(Job(Detector(), view=view) for view in (View(aspect="16:9"), View(rotate=90))),
        Job(other_model),
    ]
    fingerprints = {job.fingerprint() for job in jobs}
    assert len(fingerprints) == len(jobs) and Job(Detector(threads=7)).fingerprint() in fingerprints
    worked_on()
    monkeypatch.setattr(work, "code_fingerprint", lambda: "upgraded")
    assert len(worked_on()) == 5


def test_a_failed_file_is_tried_again():
    Path("in/001.jpg").write_text("half copied")
    worked_on()
    assert worked_on() == ["001.jpg"]


def test_a_missing_annotation_is_drawn_again():
    worked_on()
    assert len(worked_on(annotate=Path("in/seen"))) == 5
    Path("in/seen/b.mp4").unlink()
    assert worked_on(annotate=Path("in/seen")) == ["b.mp4"]


def test_an_interruption_keeps_results_that_were_waiting_their_turn():
    def interrupted(job, tasks):
        yield list(job.events(tasks[2], 1))
        yield list(job.events(tasks[3], 1))[:5]
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        new_run().execute(interrupted, len)
    assert [line["source"] for line in lines(OUT)] == ["in/002.jpg"] + ["in/a.mp4"] * 5
    assert worked_on() == ["000.jpg", "001.jpg", "a.mp4", "b.mp4"] and len(lines(OUT)) == 14


def test_ctrl_c_waits_for_workers_to_close_their_files(monkeypatch):
    closed = threading.Event()

    def events(job, task, threads):
        try:
            time.sleep(0.02)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while True:
                time.sleep(0.1)
                yield task.index, work.Finished()
        finally:
            closed.set()

    monkeypatch.setattr(Job, "events", events)
    with pytest.raises(KeyboardInterrupt):
        worked_on()
    assert closed.is_set()


def test_the_job_is_pickled_before_workers_can_change_it(monkeypatch):
    picklers = []
    monkeypatch.setattr(Job, "__getstate__", lambda job: picklers.append(threading.current_thread()))
    monkeypatch.setattr(local, "IMAGES_A_PROCESS", 3)
    worked_on(threads=2)
    assert picklers == [threading.main_thread()]


@pytest.mark.parametrize("fresh", [False, True])
def test_a_damaged_record_costs_only_time(fresh):
    job = Job(Detector(min_height=60, threshold=0), every=4)
    worked_on(job)
    record, expected, random = ledger_path(OUT).read_bytes(), OUT.read_text(), np.random.default_rng(0)
    damaged = [b"not a database " * 100, record[:5000], record[:4096] + bytes(len(record) - 4096)]
    for start in [18, 44, *random.choice(np.flatnonzero(np.frombuffer(record, np.uint8)), 20)]:
        damaged.append(record[:start] + b"\xf5" + record[start + 1 :])
    for content in damaged[: 3 if fresh else None]:
        ledger_path(OUT).write_bytes(content)
        worked_on(job, fresh=fresh)
        assert OUT.read_text() == expected and worked_on(job) == []


def test_two_runs_cannot_write_one_file():
    workers = partial(run_locally, threads=1)
    with pytest.raises(PasserbyError, match="another run"):
        new_run().execute(workers, lambda _: new_run().execute(workers, len))


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (ZeroDivisionError("oops"), "failed unexpectedly, with ZeroDivisionError: oops"),
        (OSError(errno.ENOTSUP, "Operation not supported"), "Operation not supported"),
        (MemoryError(), "out of memory"),
    ],
)
def test_whatever_one_input_raises_fails_it_alone_and_by_name(monkeypatch, fault, words):
    def detect(detector, path, **options):
        if path.endswith("001.jpg"):
            raise fault
        return Detections.empty()

    monkeypatch.setattr(Detector, "detect", detect)
    events = []
    new_run().execute(partial(run_locally, threads=2), events.extend)
    assert [end.error for _, end in events if isinstance(end, work.Finished) and end.error] == [
        f"in/001.jpg: {words}"
    ]
    assert len(lines(OUT)) == 13


@pytest.mark.parametrize("killed", [False, True])
def test_a_second_process_gives_the_same_results_even_if_it_dies(monkeypatch, killed):
    make_photos(Path("in"), 20)
    worked_on()
    expected, answers, answered = OUT.read_text(), [], threading.Event()
    submit, detect = ProcessPoolExecutor.submit, Detector.detect

    def watched(process, work, tasks):
        future = submit(process, os._exit, 1) if killed else submit(process, work, tasks)
        answers.append(future.exception())
        answered.set()
        return future

    monkeypatch.setattr(local, "IMAGES_A_PROCESS", 20)
    monkeypatch.setattr(ProcessPoolExecutor, "submit", watched)
    monkeypatch.setattr(
        Detector, "detect", lambda *given, **named: answered.wait() and detect(*given, **named)
    )
    worked_on(threads=2, fresh=True)
    assert OUT.read_text() == expected and (answers[0] is None) != killed


@pytest.mark.parametrize(("count", "shares"), [(1, [4]), (2, [2, 2]), (9, [1] * 9)])
def test_spare_threads_work_within_files(monkeypatch, count, shares):
    given, together = [], threading.Barrier(min(count, 4))

    def events(job, task, threads):
        given.append(threads)
        if task.index < together.parties:
            together.wait(10)
        yield task.index, work.Finished()

    make_photos(Path("many"), count)
    monkeypatch.setattr(Job, "events", events)
    list(run_locally(Job(None), [work.Task(*pair) for pair in enumerate(list_inputs(["many"]))], 4))
    assert given == shares
