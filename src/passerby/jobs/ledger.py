"""The record of work done: it lets a rerun skip finished files, and holds results that arrive out of turn."""

import json
import marshal
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from time import monotonic

import msgspec
import numpy as np

from passerby.detections import Detections
from passerby.io.receipts import stamp
from passerby.jobs.inputs import Kind
from passerby.jobs.notes import Note
from passerby.jobs.work import Finding, Finished, Task
from passerby.labels.results import Result

_SAVE_SECONDS = 1.0
_TABLES = (
    "CREATE TABLE finished (file BLOB PRIMARY KEY, stamp BLOB, warnings BLOB, checksum INT) WITHOUT ROWID",
    "CREATE TABLE results (file BLOB, frame INTEGER, time REAL, width INTEGER, height INTEGER, people BLOB, "
    "tracks BLOB, PRIMARY KEY (file, frame))",
    "CREATE TABLE notes (file BLOB, note BLOB)",
    "CREATE INDEX notes_by_file ON notes (file)",
)


def ledger_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.resume")


class Ledger:
    """An SQLite file, locked while it is open. Without a path it is temporary."""

    def __init__(self, path: Path | None, job_fingerprint: str) -> None:
        try:
            self._db = _connect(path)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if path is None or getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
                raise
            for file in (path, path.with_name(f"{path.name}-journal")):
                file.unlink(missing_ok=True)  # it holds nothing that cannot be worked out again
            self._db = _connect(path)
        self._job = job_fingerprint
        self._stamps: dict[int, str] = {}
        self._saved = monotonic()

    def reuse(self, task: Task, holds: Callable[[Iterable[Note]], bool], *, fresh: bool) -> Finished | None:
        """How an earlier run finished this very task. If none did, what is held of the file is dropped."""
        # Taken before the work, so that a file which grows meanwhile is done again next time.
        if now := stamp(str(task.input.source)):
            self._stamps[task.index] = f"{self._job} {now}"
        query = "SELECT stamp, warnings, checksum FROM finished WHERE file = ?"
        row = self._db.execute(query, [_key(task)]).fetchone()
        if now and row and not fresh:
            work, _, annotation = os.fsdecode(row[0] if isinstance(row[0], bytes) else "").partition("|")
            is_drawn = task.annotation is None or annotation == stamp(task.annotation.path) != ""
            is_same = work == self._stamps[task.index] and is_drawn
            if is_same and row[2] == self._checksum(task, row[1]) and holds(self._notes(task)):
                return Finished(warnings=tuple(json.loads(row[1])))
        for table in ("finished", "results", "notes"):
            self._db.execute(f"DELETE FROM {table} WHERE file = ?", [_key(task)])
        return None

    def add(self, task: Task, result: Finding) -> None:
        if not isinstance(result, Result):
            self._db.execute("INSERT INTO notes VALUES (?, ?)", [_key(task), msgspec.json.encode(result)])
            return
        found = result.detections
        people = np.column_stack([found.xyxy, found.confidence]).astype("<f8").tobytes()
        tracks = None if found.track_id is None else found.track_id.astype("<i8").tobytes()
        frame = 0 if task.input.kind is Kind.IMAGE else result.image_id
        row = (_key(task), frame, result.time, *result.size, people, tracks)
        self._db.execute("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def finish(self, task: Task, end: Finished) -> None:
        if work := self._stamps.pop(task.index, None):
            annotation = stamp(task.annotation.path) if task.annotation else ""
            warnings = json.dumps(end.warnings).encode()
            row = _key(task), f"{work}|{annotation}".encode(), warnings, self._checksum(task, warnings)
            self._db.execute("INSERT OR REPLACE INTO finished VALUES (?, ?, ?, ?)", row)

    def _checksum(self, task: Task, warnings: bytes) -> int:
        """SQLite checks its own structure, but would give back a damaged box as it finds it."""
        checksum = zlib.crc32(marshal.dumps(warnings, 2))
        for row in chain(self._rows(task), self._note_rows(task)):
            # Later versions of marshal depend on objects' identity.
            checksum = zlib.crc32(marshal.dumps(row, 2), checksum)
        return checksum

    def _rows(self, task: Task) -> sqlite3.Cursor:
        return self._db.execute("SELECT * FROM results WHERE file = ? ORDER BY frame", [_key(task)])

    def _note_rows(self, task: Task) -> sqlite3.Cursor:
        return self._db.execute("SELECT note FROM notes WHERE file = ? ORDER BY rowid", [_key(task)])

    def _notes(self, task: Task) -> Iterator[Note]:
        return (msgspec.json.decode(note, type=Note) for (note,) in self._note_rows(task))

    def findings(self, task: Task) -> Iterator[Finding]:
        """What is held of a task, under its present name and id."""
        yield from self._notes(task)
        item = task.input
        for _, frame, time, width, height, people, tracks in self._rows(task):
            table = np.frombuffer(people, "<f8").reshape(-1, 5)
            found = Detections(
                table[:, :4], table[:, 4], None if tracks is None else np.frombuffer(tracks, "<i8")
            )
            yield Result(
                item.name, frame or item.image_id, (width, height), found, time, None, item.category_id
            )

    def save_now_and_then(self) -> None:
        if monotonic() - self._saved > _SAVE_SECONDS:
            self._db.commit()
            self._saved = monotonic()

    def close(self) -> None:
        try:
            self._db.commit()
        finally:
            self._db.close()


def _connect(path: Path | None) -> sqlite3.Connection:
    db = sqlite3.connect(path.absolute() if path else "", timeout=0)
    db.text_factory = bytes  # damage can turn any value into text that is not UTF-8
    try:
        db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        tables = [sql for (sql,) in db.execute("SELECT sql FROM sqlite_master WHERE sql NOT NULL")]
        if not tables:
            for table in _TABLES:
                db.execute(table)
        elif tables != [table.encode() for table in _TABLES]:
            raise sqlite3.DatabaseError("it is from another version")
        elif db.execute("PRAGMA integrity_check(1)").fetchone() != (b"ok",):
            raise sqlite3.DatabaseError("it is damaged")
        db.execute("PRAGMA user_version = 1")  # a header that forbids writing shows now
        db.commit()
    except BaseException:
        db.close()
        raise
    return db


def _key(task: Task) -> bytes:
    return os.fsencode(str(task.input.source))
