"""A child process that cannot block us, fill our memory or outlive us."""

import contextlib
import faulthandler
import os
import selectors
import signal
import subprocess
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from scratchsvm.errors import InputError
from scratchsvm.formats.files import quote
from scratchsvm.limits import MAX_REPLY_BYTES
from scratchsvm.testing.protocol import REASON_LENGTH, Mishap, printable

#: How often to look whether the child has died, since its own children may keep its pipes open.
POLL_SECONDS = 0.05
#: A child whose input has ended gets this long to tidy up.
PARTING_SECONDS = 0.5

Program = Sequence[str] | Callable[[], None]


class ChildError(Exception):
    def __init__(self, mishap: Mishap, reason: str) -> None:
        super().__init__(reason)
        self.mishap: Mishap = mishap


class Child:
    """Runs a command, or a function in a copy of this process, in a process group of its own."""

    def __init__(self, program: Program) -> None:
        if os.name != "posix":
            raise InputError("Running a subject in its own process needs Linux, macOS or WSL.")
        (stdin, self._input), (self._output, stdout), (self._errors, stderr) = (os.pipe() for _ in range(3))
        ours, theirs = (self._input, self._output, self._errors), (stdin, stdout, stderr)
        try:
            self.pid = _fork(program, theirs, ours) if callable(program) else _spawn(program, theirs)
        except BaseException:
            _close(ours)
            raise
        finally:
            _close(theirs)
        # However this process ends, SIGKILL included, the guard's input ends too, and it kills the group.
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", 'read line; kill -s KILL -- "-$0"', str(self.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._status: int | None = None
        self._unsent, self._unread, self._said, self._received = b"", bytearray(), b"", 0
        self._selector = selectors.DefaultSelector()
        os.set_blocking(self._input, False)
        for pipe in (self._output, self._errors):
            self._selector.register(pipe, selectors.EVENT_READ)

    def send(self, line: str) -> None:
        """Queue a request. It is written during `read_line`, as fast as the child takes it."""
        if not self._unsent:
            self._selector.register(self._input, selectors.EVENT_WRITE)
        self._unsent += line.encode() + b"\n"
        self._said, self._received = b"", 0

    def read_line(self, deadline: float) -> str | None:
        """Return the next line of standard output, or None at the deadline."""
        while (end := self._unread.find(b"\n")) < 0:
            dead = self._has_ended()
            if not self._exchange(0 if dead else POLL_SECONDS) and dead:
                if self._unread.strip():  # Its last line has no end.
                    self._unread += b"\n"
                    continue
                raise ChildError("crash", f"The subject {self._cause_of_death()}.{self.last_words()}")
            if time.monotonic() > deadline and b"\n" not in self._unread:
                return None
        line = self._unread[:end].decode("utf-8-sig", errors="replace")
        del self._unread[: end + 1]
        return line

    def last_words(self) -> str:
        """Return a sentence or two on what the child has written since the request, if anything."""
        said, unfinished = (bytes(text).decode(errors="replace") for text in (self._said, self._unread[:100]))
        return f" It wrote {quote(unfinished)} with no line end." * bool(unfinished) + (
            f" Its standard error ends: {printable(said)}" if said.strip() else ""
        )

    def close(self, *, gently: bool = False) -> None:
        import psutil

        family: list[Any] = []
        try:
            with contextlib.suppress(psutil.Error):  # Some may have left the group, as `timeout` does.
                family = [] if self._has_ended() else psutil.Process(self.pid).children(recursive=True)
            os.close(self._input)
            deadline = time.monotonic() + PARTING_SECONDS * gently
            while time.monotonic() < deadline and not self._has_ended():
                time.sleep(POLL_SECONDS / 10)
        finally:
            for member in family:
                with contextlib.suppress(psutil.Error):
                    member.kill()
            for pid in self._writers(psutil.pids()):
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            self._guard.communicate(b"\n")
            if not self._has_ended():
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)
            self._selector.close()
            _close((self._output, self._errors))

    def _writers(self, pids: Sequence[int]) -> Iterator[int]:
        """Yield those that share the child's standard error. On Linux this finds the orphans of a crash."""
        pipe = f"pipe:[{os.fstat(self._errors).st_ino}]"
        for pid in set(pids) - {os.getpid()}:
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/fd/2") == pipe:
                    yield pid

    def _exchange(self, seconds: float) -> bool:
        """Move whatever bytes can be moved, and say whether there were any."""
        ready = self._selector.select(seconds)
        for key, _ in ready:
            if key.fd == self._input:
                try:
                    self._unsent = self._unsent[os.write(key.fd, self._unsent) :]
                except BrokenPipeError:
                    self._unsent = b""
                more = self._unsent
            elif key.fd == self._errors:
                more = os.read(key.fd, 1 << 16)
                self._said = (self._said + more)[-REASON_LENGTH:]
            else:
                more = os.read(key.fd, 1 << 16)
                self._unread += more
                self._received += len(more)
            if not more:
                self._selector.unregister(key.fd)
        if self._received > MAX_REPLY_BYTES:
            raise ChildError("flood", f"A flood of output: over {MAX_REPLY_BYTES:,} bytes for one reply.")
        return bool(ready)

    def _has_ended(self) -> bool:
        if self._status is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status is not None

    def _cause_of_death(self) -> str:
        if self._status is not None and self._status < 0:
            return f"crashed on signal {-self._status} ({signal.strsignal(-self._status)})"
        return f"exited with status {self._status} and no reply"


def _close(pipes: Sequence[int]) -> None:
    for pipe in pipes:
        os.close(pipe)


def _spawn(command: Sequence[str], pipes: Sequence[int]) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, pipe, number) for number, pipe in enumerate(pipes)]
    try:
        return os.posix_spawnp(
            command[0],
            list(command),
            os.environ,
            file_actions=actions,
            setpgroup=0,
            setsigdef=[signal.SIGPIPE],
        )
    except (OSError, ValueError) as error:
        raise InputError(
            f"{quote(command[0])} cannot be run: {getattr(error, 'strerror', error)}. "
            "Give the program and its arguments as separate words, such as: python adapter.py"
        ) from error


def _fork(function: Callable[[], None], pipes: Sequence[int], others: Sequence[int]) -> int:
    """A copy, unlike a new interpreter, has the caller's closures, notebook cells and patches."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # About threads; a deadlock would show as a hang.
        pid = os.fork()
    if pid:
        return pid
    status = 1
    try:
        os.setpgid(0, 0)
        _close(others)
        for number, pipe in enumerate(pipes):
            os.dup2(pipe, number)
        faulthandler.disable()
        sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, errors="replace", closefd=False)
        function()
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)  # The caller's own clean-up must not run twice.
