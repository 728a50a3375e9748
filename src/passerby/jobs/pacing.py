"""Keeping live results fresh for a reader of standard output that is slower than the cameras."""

import logging
import math
import os
import select
import stat
import sys
from array import array
from contextlib import suppress
from time import monotonic
from typing import BinaryIO

from passerby.io.writers import StreamWriter
from passerby.labels.results import Format, Result

log = logging.getLogger(__name__)

_LONGEST_WAIT = 0.2  # seconds for which results may queue. A reader that stalls for less loses none.


class Pacer:
    """Writes a recording's results as they come, and a camera's when the reader has taken the last ones.

    A pipe holds hundreds of lines, which to a slow reader is minutes. So they wait here instead, where newer
    ones can take their place.
    """

    def __init__(self, stream: BinaryIO, format: Format) -> None:
        self._stream, self._writer = stream, StreamWriter(stream, format.layout)
        self._waiting: list[Result] = []
        self._behind_since = math.inf
        self._warned = False

    def write(self, result: Result) -> None:
        if result.clock is None:
            self._writer.write(result)
        else:
            self._waiting.append(result)

    def pass_on(self) -> None:
        """Call it often, with or without new results."""
        if not self._waiting:
            return
        now = monotonic()
        if now - self._behind_since > _LONGEST_WAIT:
            self._keep_newest()
        if _has_unread(self._stream):
            self._behind_since = min(self._behind_since, now)
        else:
            self._flush()
            self._behind_since = now if monotonic() - now > _LONGEST_WAIT else math.inf  # the write blocked

    def close(self) -> None:
        self._flush()
        self._writer.close()

    def _keep_newest(self) -> None:
        newest = list({result.source: result for result in self._waiting}.values())
        if len(newest) < len(self._waiting) and not self._warned:
            log.warning("standard output is read too slowly, so it gets only the newest frames; -o keeps all")
            self._warned = True
        self._waiting = newest

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        for result in waiting:
            self._writer.write(result)


def _has_unread(stream: BinaryIO) -> bool:
    """Whether a pipe or a socket holds bytes that its reader is yet to take. Only Linux tells the writer."""
    if sys.platform == "linux":
        import fcntl
        import termios

        with suppress(OSError):  # a stream in memory has no descriptor
            kind = stat.S_IFMT(os.fstat(stream.fileno()).st_mode)
            if request := {stat.S_IFIFO: termios.FIONREAD, stat.S_IFSOCK: termios.TIOCOUTQ}.get(kind):
                fcntl.ioctl(stream, request, unread := array("i", [0]))
                hang_up = select.poll()
                hang_up.register(stream, 0)
                return unread[0] > 0 and not hang_up.poll(0)
    return False
