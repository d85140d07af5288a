"""Jobs on a few threads, with their results in order."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Done = TypeVar('Done')

# One thread accumulates the events, and cannot feed more than these.
WORKERS = min(os.cpu_count() or 1, 4)


def run_in_order(jobs: Iterable[Callable[[], Done]]) -> Generator[Done, None, None]:
    """Jobs are drawn only as fast as they finish, so memory stays bounded."""
    with ThreadPoolExecutor(WORKERS) as pool:
        running: deque[Future[Done]] = deque()
        for job in jobs:
            running.append(pool.submit(job))
            if len(running) > 2 * WORKERS:
                yield running.popleft().result()
        for future in running:
            yield future.result()
