"""Reading a recording on a thread of its own. Decompressing it takes as long as its events do."""

import time
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

from rock_perception.recordings.recording import Events, Item

BATCH_S = 0.01  # of reading, which bounds the memory whatever the size of the items


def read_ahead(items: Iterator[Item]) -> Generator[Item, None, None]:
    """Close it before the recording."""
    # The way to a late start can be long, and only this thread hears Ctrl-C.
    for item in items:
        yield item
        if isinstance(item, Events):
            break
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(_batch, items)
        while batch := coming.result():
            coming = reader.submit(_batch, items)
            yield from batch


def _batch(items: Iterator[Item]) -> list[Item]:
    batch, end_s = [], time.perf_counter() + BATCH_S
    for item in items:
        batch.append(item)
        if time.perf_counter() > end_s:
            break
    return batch
