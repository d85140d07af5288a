"""Sharing areas out among the splits. Frames of one area look alike, so it is never divided."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from rock_perception.datasets.index import SPLITS, Split


def assign_splits(
    areas: Collection[str], fixed: Mapping[str, Split], shares: Sequence[float], seed: int
) -> dict[str, Split]:
    """Each split that has a share gets one area first, and then the one farthest below it does."""
    splits = {area: fixed[area] for area in areas if area in fixed}
    counts = Counter(splits.values())
    due = {s: len(areas) * share / sum(shares) for s, share in zip(SPLITS, shares, strict=True)}
    wanted = [split for split in SPLITS if due[split]]
    free = sorted(
        (area for area in areas if area not in fixed),
        key=lambda area: hashlib.sha256(f'{seed} {area}'.encode()).digest(),
    )
    for area in free:
        empty = [split for split in wanted if not counts[split]]
        splits[area] = empty[0] if empty else max(wanted, key=lambda s: due[s] - counts[s])
        counts[splits[area]] += 1
    return {area: splits[area] for area in areas}


def split_warnings(splits: Mapping[str, Split], shares: Sequence[float]) -> Iterator[str]:
    wanted = [split for split, share in zip(SPLITS, shares, strict=True) if share]
    if empty := [split for split in wanted if split not in splits.values()]:
        areas = 'one area' if len(splits) == 1 else f'{len(splits)} areas'
        yield (
            f'With {areas}, none is left for {" or ".join(empty)}. An area is never divided, '
            'since its frames look alike. Add recordings of other places, or divide a recording '
            'into spans with --areas.'
        )
