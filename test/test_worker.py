"""What a node's worker does when its jobs come faster than it can do them."""

from queue import Queue
from types import SimpleNamespace

import pytest

from rock_perception.nodes.status import Faults
from rock_perception.nodes.worker import Worker

MAX_LAG_MS, PERIOD_MS = 200, 30


def waits_ms(monkeypatch, arrivals_ms, job_ms, prompt):
    """How long each job that was done had waited, on a clock that the test moves."""
    clock, started, finished = SimpleNamespace(ms=0), Queue(), Queue()
    fake_time = SimpleNamespace(monotonic=lambda: clock.ms / 1000)
    monkeypatch.setattr('rock_perception.nodes.worker.time', fake_time)
    worker = Worker(lambda: MAX_LAG_MS / 1000, Faults(), prompt=prompt)
    waits, begun, newest, ends_ms = [], None, None, None
    for clock.ms in range(2 * len(arrivals_ms) * job_ms):
        if clock.ms == ends_ms:
            ends_ms = None
            finished.put(None)
        for _ in range(arrivals_ms.count(clock.ms)):
            newest = clock.ms, object()
            worker.submit(lambda job=newest: (started.put(job), finished.get()))
        if ends_ms is None and begun is not newest:
            begun, ends_ms = started.get(), clock.ms + job_ms
            waits.append(clock.ms - begun[0])
    worker.close()
    return waits


@pytest.mark.parametrize('prompt', [False, True])
def test_a_short_burst_loses_nothing(monkeypatch, prompt):
    assert waits_ms(monkeypatch, [0] * 5, 20, prompt) == [0, 20, 40, 60, 80]


def test_a_prompt_worker_that_is_too_slow_stays_near_the_newest(monkeypatch):
    arrivals_ms = list(range(0, 3000, PERIOD_MS))
    patient, prompt = (waits_ms(monkeypatch, arrivals_ms, 37, each) for each in (False, True))
    assert max(patient) > 0.8 * MAX_LAG_MS
    assert max(prompt) < 3 * PERIOD_MS
    assert len(prompt) > 0.95 * len(patient)
