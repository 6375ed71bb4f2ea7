"""Faults and races, staged in the store that lakepack-faulty wraps around the real one.

The binary stops before and after every store call and asks what to do (see faulty_main.c).
The first rule that fires with an answer decides; with none, the call goes on.
"""

import re
from dataclasses import dataclass
from pathlib import Path

READS = ("get", "read", "stat", "list")
WRITES = ("create", "replace", "upload", "write", "finish", "remove", "copy", "move", "exchange")
STATUSES = ("io", "no-memory", "corrupt", "not-found", "refused", "conflict", "unknown")


@dataclass
class Call:
    operation: str
    location: str
    body: bytes  # of a create or a replace
    status: str | None = None  # the real store's; None if the call never reached it

    @property
    def path(self):
        return Path(re.sub("^file:(//)?", "", self.location))

    def land(self):
        """Carries out a write that was held back, as a slow store would."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self.path.open("xb" if self.operation == "create" else "wb") as file:
            file.write(self.body)


class Rule:
    """Which calls to act on, and how. Actions chain: `.run(append).fail("conflict")`."""

    def __init__(self, phase, operations=None, pattern="", *, nth=1, times=1, optional=False):
        """Fires from the `nth` matching call on, `times` times (None: always).

        A rule that never fires fails the test, unless it is `optional`.
        """
        self.phase = phase
        self.operations = (operations,) if isinstance(operations, str) else operations
        self.operations = self.operations or READS + WRITES
        assert set(self.operations) <= {*READS, *WRITES}, f"no such operation: {operations}"
        self.pattern = pattern
        self.optional = optional
        self.fired = []  # the calls that it acted on
        self._to_skip = nth - 1
        self._times = times
        self._callbacks = []
        self._answer = None

    def fail(self, status="io"):
        """Reports `status`: before, in place of the call; after, although it was carried out."""
        assert status in STATUSES, f"no such status: {status}"
        self._answer = status
        return self

    def cut_short(self):
        """Drops the second half of what a `get` or `read` returned."""
        assert self.phase == "after" and set(self.operations) <= {"get", "read"}
        self._answer = "cut"
        return self

    def kill(self):
        """Ends the process with SIGKILL."""
        self._answer = "kill"
        return self

    def interrupt(self):
        """Sends SIGINT, as Ctrl-C does, and lets the call go on."""
        self._answer = "interrupt"
        return self

    def terminate(self):
        """Sends SIGTERM, and lets the call go on."""
        self._answer = "terminate"
        return self

    def run(self, callback):
        """Holds every store call until `callback()` returns. `fired[-1]` is the held call."""
        self._callbacks.append(callback)
        return self

    def land(self):
        """Carries out, late, the write that this rule held back."""
        self.fired[-1].land()

    def apply(self, phase, call):
        if phase != self.phase or call.operation not in self.operations:
            return None
        if not re.search(self.pattern, call.location) or len(self.fired) == self._times:
            return None
        if self._to_skip > 0:
            self._to_skip -= 1
            return None
        self.fired.append(call)
        for callback in self._callbacks:
            callback()
        return self._answer

    def __repr__(self):
        return f"<{self.phase} {'|'.join(self.operations)} {self.pattern!r}>"


class Faults:
    """The rules for one run, and the log of its store calls."""

    def __init__(self):
        self.rules = []
        self.calls = []
        self._in_flight = {}

    def before(self, operations=None, pattern="", **when):
        return self._add(Rule("before", operations, pattern, **when))

    def after(self, operations=None, pattern="", **when):
        return self._add(Rule("after", operations, pattern, **when))

    def locations(self, operation, pattern=""):
        """Where the logged calls of one operation went, in order."""
        return [
            call.location
            for call in self.calls
            if call.operation == operation and re.search(pattern, call.location)
        ]

    def questions(self, stream):
        """Reads the binary's questions until it exits, and yields the answer to each."""
        while header := stream.readline():
            phase, operation, status, location_bytes, body_bytes = header.decode().split()
            location = stream.read(int(location_bytes)).decode(errors="surrogateescape")
            body = stream.read(int(body_bytes))
            same_calls = self._in_flight.setdefault((operation, location), [])
            if phase == "before":
                call = Call(operation, location, body)
                self.calls.append(call)
            else:
                call = same_calls.pop(0)
                call.status = status
            answers = [rule.apply(phase, call) for rule in self.rules]
            answer = next(filter(None, answers), "go")
            if phase == "before" and answer in ("go", "interrupt", "terminate"):
                same_calls.append(call)
            yield answer

    def assert_all_fired(self):
        idle = [rule for rule in self.rules if not rule.fired and not rule.optional]
        log = "\n".join(f"{call.operation} {call.location}" for call in self.calls[-40:])
        assert not idle, f"never fired: {idle}; the last calls were:\n{log}"

    def _add(self, rule):
        self.rules.append(rule)
        return rule
