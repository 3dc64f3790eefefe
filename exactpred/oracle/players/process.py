"""A child process that answers one line with one line, and can neither block its parent nor outlive it."""

import os
import selectors
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from time import monotonic
from typing import IO

from exactpred import limits
from exactpred.errors import shown

_CHUNK = 1 << 16
_KEPT_ERROR_BYTES = 2000
_GRACE_SECONDS = 1.0


class Silence(Exception):
    """No answer came. `ended` says that the process closed its output, rather than hung or flooded it."""

    def __init__(self, message: str, *, ended: bool = False) -> None:
        super().__init__(message)
        self.ended = ended


class Process:
    """It runs without a shell, in a process group of its own, which `close` kills."""

    def __init__(self, command: Sequence[str], timeout: float) -> None:
        pipe = subprocess.PIPE
        try:
            self._child = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
            )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", error)
            raise Silence(f"could not be started ({shown(command[0], 200)}: {reason})") from None
        self._timeout = timeout
        self._selector = selectors.DefaultSelector()
        self._stdin, self._stdout, self._stderr = map(
            _unblocked, (self._child.stdin, self._child.stdout, self._child.stderr)
        )
        self._selector.register(self._stdout, selectors.EVENT_READ)
        self._selector.register(self._stderr, selectors.EVENT_READ)
        self.unread = bytearray()
        """What it has written since its last answer."""
        self.errors = b""
        """The end of its standard error."""

    def exchange(self, line: bytes) -> bytes:
        deadline, unsent = monotonic() + self._timeout, memoryview(line)
        longest = limits.ANSWER_BYTES + 64 * len(line)
        is_whole = b"\n" in self.unread
        while unsent or not is_whole:
            unsent = self._send(unsent)
            wait = deadline - monotonic()
            if wait <= 0:
                raise Silence(f"gave no answer in {self._timeout:g} s; flush its output, or raise --timeout")
            for key, _ in self._selector.select(min(wait, 0.001 if unsent else 0.25)):
                chunk = self._read(key.fd)
                if key.fd == self._stdout:
                    if not chunk:
                        raise self._ended()
                    self.unread += chunk
                    is_whole = is_whole or b"\n" in chunk
                    break
            else:  # a child of its own may hold the pipe open after it has gone
                if self._has_exited() and not any(
                    key.fd == self._stdout for key, _ in self._selector.select(0)
                ):
                    raise self._ended()
            if len(self.unread) > longest:
                raise Silence(f"wrote more than {longest:,} bytes for one answer")
        answer, _, self.unread = self.unread.partition(b"\n")
        return bytes(answer)

    def _send(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[os.write(self._stdin, unsent) :] if unsent else unsent
        except BlockingIOError:
            return unsent
        except BrokenPipeError:  # what it wrote before it went is still to be read
            return unsent[:0]

    def _read(self, source: int) -> bytes:
        chunk = os.read(source, _CHUNK)
        if not chunk:
            self._selector.unregister(source)
        elif source == self._stderr:
            self.errors = (self.errors + chunk)[-_KEPT_ERROR_BYTES:]
        return chunk

    def _has_exited(self) -> bool:
        return self._child.poll() is not None

    def _await_exit(self) -> None:
        """Gives it a moment to end, and reads on so that a full pipe can't stop it."""
        deadline = monotonic() + _GRACE_SECONDS
        while monotonic() < deadline:
            has_exited = self._has_exited()
            ready = self._selector.select(0 if has_exited else 0.002)
            for key, _ in ready:
                self._read(key.fd)
            if has_exited and not ready:
                return

    def _ended(self) -> Silence:
        self._await_exit()
        code = self._child.poll()
        if code is None:
            return Silence("closed its output", ended=True)
        how = f"exited with code {code}" if code >= 0 else f"was killed ({signal.strsignal(-code)})"
        return Silence(f"{how} before it answered", ended=True)

    def close(self, *, politely: bool) -> None:
        try:
            if politely and self._child.stdin is not None:
                self._child.stdin.close()
                self._await_exit()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._child.pid, signal.SIGKILL)
            self._child.kill()  # in case it has left its group
            self._child.__exit__(None, None, None)
            self._selector.close()


def _unblocked(stream: IO[bytes] | None) -> int:
    assert stream is not None
    os.set_blocking(stream.fileno(), False)
    return stream.fileno()
