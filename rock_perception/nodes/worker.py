"""The thread that does a node's heavy work, so that the node goes on listening and reporting."""

import threading
import time
from collections import deque
from collections.abc import Callable

from rock_perception.nodes.status import Faults, Level, Rate, Status

Job = Callable[[], object]


class Worker:
    """Does jobs in order, so a short burst loses nothing. Once behind, it skips to the newest."""

    def __init__(
        self, max_lag_s: Callable[[], float], faults: Faults, after_skip: Job = lambda: None,
        *, prompt: bool = False,
    ) -> None:  # fmt: skip
        """If `prompt`, it is also behind when its queue has lasted that long, however short."""
        self._max_lag_s, self._faults, self._after_skip = max_lag_s, faults, after_skip
        self._prompt, self._queued_since_s = prompt, 0.0
        self._waiting: deque[tuple[float, Job]] = deque()
        self._changed = threading.Condition()
        self._closed = self._skipped = False
        self._done, self._dropped = Rate(), Rate()
        self._worst_s = 0.0
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        with self._changed:
            self._waiting.append((time.monotonic(), job))
            self._skip_if_behind()
            if len(self._waiting) == 1:
                self._queued_since_s = self._waiting[0][0]
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()
        self._thread.join()

    def status(self) -> Status:
        worst_s, self._worst_s = self._worst_s, 0.0
        values: dict[str, object] = {
            'rate_hz': self._done.per_second(),
            'done': self._done.total,
            'dropped': self._dropped.total,
            'latency_ms': round(1000 * worst_s, 1),
        }
        if self._dropped.per_second():
            advice = 'Free a core, read fewer topics, or replay more slowly.'
            return Status(Level.WARN, f'Too slow, so it skips to the newest. {advice}', values)
        return Status(Level.OK, 'Keeping up.' if values['rate_hz'] else 'Nothing to do.', values)

    def _skip_if_behind(self) -> None:
        since_s = self._queued_since_s if self._prompt else self._waiting[0][0]
        if len(self._waiting) > 1 and time.monotonic() - since_s > self._max_lag_s():
            self._dropped.total += len(self._waiting) - 1
            self._waiting, self._skipped = deque([self._waiting[-1]]), True

    def _work(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._closed)
                if self._closed:
                    return
                self._skip_if_behind()
                submitted_s, job = self._waiting.popleft()
                skipped, self._skipped = self._skipped, False
            try:
                if skipped:
                    self._after_skip()
                job()
            except Exception as error:
                self._faults.note_error(error)
            self._done.total += 1
            self._worst_s = max(self._worst_s, time.monotonic() - submitted_s)
