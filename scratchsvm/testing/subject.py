"""The implementation under test: asked one case at a time, and restarted when it has to be."""

import json
import os
import sys
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from scratchsvm.errors import InputError
from scratchsvm.formats.files import quote
from scratchsvm.formats.json_values import dumps
from scratchsvm.testing.case import Case
from scratchsvm.testing.child import Child, ChildError, Program
from scratchsvm.testing.protocol import Offer, Reply, printable, read_greeting, read_reply, request
from scratchsvm.testing.python_subject import PythonSubject

#: Starting may take this many times the time for one case: an interpreter has to load, or a compiler to run.
START_FACTOR = 3
#: However short the time for a case, starting may take this long.
START_SECONDS = 10.0
#: Output that mentions "id" may be the reply, spoiled. Then a sound one is awaited only this long.
SPOILED_SECONDS = 0.2
#: This many stray lines for one case are a flood.
FLOOD_LINES = 10_000


class Subject:
    """A command that speaks the protocol, or a fit function or estimator that is made to."""

    def __init__(self, subject: Any, offer: Mapping[str, Any], timeout: float, isolate: bool | None) -> None:
        self._start_timeout = max(START_FACTOR * timeout, START_SECONDS)
        self._child: Child | None = None
        self._local: PythonSubject | None = None
        self._strays: list[str] = []
        self._count = 0
        #: How long the last start took.
        self.start_seconds = 0.0
        if isinstance(subject, list | tuple):
            if not subject or not all(isinstance(word, str | os.PathLike) for word in subject):
                raise InputError('A command is a list of words, such as ["node", "adapter.js"].')
            self._program: Program = list(map(os.fspath, subject))
            greeting, name = self._start(), " ".join(self._program)
        else:
            python = PythonSubject(subject, offer)
            self._program, greeting, name = lambda: _serve_in_copy(python), python.greeting, ""
            # Elsewhere the system's own libraries may crash in a forked process, and be taken for the subject.
            if not (sys.platform == "linux" if isolate is None else isolate):
                self._local = python
        try:
            self.offer: Offer = read_greeting(greeting | json.loads(dumps(offer)), name)
        except InputError as error:
            self.stop()
            raise InputError(f"The subject's first line is wrong: {error}") from error

    @property
    def restartable(self) -> bool:
        return self._local is None

    @property
    def stopped(self) -> bool:
        return self.restartable and self._child is None

    def ask(self, case: Case, seconds: float) -> Reply:
        if self.stopped:
            try:
                self._start()
            except InputError as error:
                return Reply(mishap="crash", reason=str(error))
        started = time.monotonic()
        try:
            reply = read_reply(self._exchange(case, seconds), case)
        except ChildError as error:
            self.stop()
            reply = Reply(mishap=error.mishap, reason=str(error))
        if self._strays:
            reply, self._strays = Reply(mishap="stray_output", reason=_stray_reason(self._strays[0])), []
        return replace(reply, seconds=time.monotonic() - started)

    def _exchange(self, case: Case, seconds: float) -> dict[str, Any]:
        self._count += 1
        line = dumps(request(self._count, case))
        if self._local:
            return _parsed(self._local.reply(json.loads(line)))
        assert self._child is not None
        self._child.send(line)
        return self._await(self._child, "id", self._count, seconds)

    def stop(self, *, gently: bool = False) -> None:
        """End the process. The next case starts a new one."""
        child, self._child, self._strays = self._child, None, []
        if child:
            child.close(gently=gently)

    def _start(self) -> dict[str, Any]:
        started, self._child = time.monotonic(), Child(self._program)
        try:
            return self._await(self._child, "protocol", None, self._start_timeout)
        except BaseException as error:
            self.stop()
            if not isinstance(error, ChildError):
                raise
            raise InputError(
                f'The subject must speak first, as in {{"protocol": 1, "kernels": ["linear"]}}. {error}'
            ) from error
        finally:
            self.start_seconds = time.monotonic() - started

    def _await(self, child: Child, key: str, value: int | None, seconds: float) -> dict[str, Any]:
        """Return the next JSON object with this key, and this value if one is given. Other lines are strays."""
        deadline, spoiled = time.monotonic() + seconds, False
        for _ in range(FLOOD_LINES):
            if (line := child.read_line(deadline)) is None:
                if spoiled:
                    raise ChildError("stray_output", _stray_reason(self._strays[-1]))
                stray = f" It printed {quote(self._strays[0])}." if self._strays else ""
                raise ChildError(
                    "hang",
                    f"No reply within {seconds:.3g} s, or its output was not flushed.{stray}{child.last_words()}",
                )
            message = _parsed(line)
            if key in message:
                if value is None or message[key] == value:
                    return message
                raise ChildError("malformed", f"The reply has the id {quote(message[key])}, not {value}.")
            if line.strip():
                self._strays.append(line)
            if any(f'"{word}"' in line or f"'{word}'" in line for word in (key, "claim")):
                deadline, spoiled = min(deadline, time.monotonic() + SPOILED_SECONDS), True
        raise ChildError("flood", f"A flood of output: {FLOOD_LINES:,} lines, such as {quote(line)}.")


def _parsed(line: str) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return message if isinstance(message, dict) else {}


def _stray_reason(line: str) -> str:
    return printable(
        f"Stray output: {quote(line)} is no message of the protocol. Standard output is for one JSON object "
        "a line; print all else to standard error."
    )


def _serve_in_copy(subject: PythonSubject) -> None:
    from threadpoolctl import threadpool_limits

    # The copy has none of our OpenMP threads, and would wait for them for ever.
    with threadpool_limits(1, user_api="openmp"):
        subject.serve()
