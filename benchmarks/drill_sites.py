"""Drill sites on 50 simulated roofs: with exact poses, poor ones and none, and after parking."""

import argparse
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from roof_scenes import FIRST_JUDGED_SEED, CachedRoof, placed, poor_pose, strapped_roof
from site_scores import (
    IN_HOLE_M,
    count_apart,
    count_touching,
    error_of,
    free_places_m,
    misses_m,
    watched_holes,
)

from rock_perception.config import Config
from rock_perception.events.checks import Checks
from rock_perception.geometry.transforms import moved
from rock_perception.pipeline import Pipeline
from rock_perception.recordings.roof_messages import SURVEY_PERIOD_S
from rock_perception.replay.mapping import TICKS_PER_SITES
from rock_perception.roof.mapper import RoofMapper
from rock_perception.simulation.world import START_NS, World

NEAR_M, ENOUGH_SITES, WIDE_HOLE_M = 2.0, 5, 0.038
MOVING_S, SETTLING_S, PARKED_S = 1.5, 1.0, 60.0
POSES = {
    'Exact poses': lambda roof, stamp_ns, _: roof.pose(stamp_ns),
    'Noisy, late poses': lambda roof, stamp_ns, rng: poor_pose(roof.pose, stamp_ns, rng),
    'No poses': lambda *_: None,
}


@dataclass
class Outcome:
    range_m: float
    offered: int  # over all messages
    unsafe: int  # likewise
    sites: int  # this and the rest are of the last message
    errors: list
    misses_m: np.ndarray  # of each open hole
    widths_m: np.ndarray  # likewise
    free: int  # cells of `drillable`, where that is in odom
    touching: int  # those at which the bit would touch steel
    cpu_ms: float  # for each tick


def messages_of(views):
    """What the map says about these views, at the rates of `process` and the node; and the map."""
    mapper, messages = RoofMapper(), []
    mapper.survey_period_s = SURVEY_PERIOD_S
    for ticks, view in enumerate(views, 1):
        mapper.add(view)
        if ticks == len(views):
            mapper.survey_period_s = 0
        if ticks == len(views) or ticks % TICKS_PER_SITES == 0:
            messages.append(mapper.sites())
    return messages, mapper


def judge(roof, views):
    started_s = time.process_time()
    messages, mapper = messages_of(views)
    cpu_ms, errors = 1000 * (time.process_time() - started_s) / len(views), []
    for listed in messages:
        pose = np.eye(4) if listed.frame_id == 'odom' else roof.pose(listed.stamp_ns)
        places_m = moved(np.reshape([site.position_m for site in listed.sites], (-1, 3)), pose)
        axes = [pose[:3, :3] @ site.axis for site in listed.sites]
        errors.append([error_of(roof.plan, *site) for site in zip(places_m, axes, strict=True)])
    holes_m = watched_holes(roof.plan, roof.rig, [roof.pose(ns) for ns in roof.stamps_ns])
    free_m = free_places_m(mapper.grid()) if mapper.frame_id == 'odom' else np.empty((0, 2))
    return Outcome(
        roof.scenario.range_m, sum(map(len, errors)),
        sum(error.unsafe for each in errors for error in each), count_apart(places_m), errors[-1],
        misses_m(holes_m, places_m), holes_m[:, 3], len(free_m), count_touching(roof.plan, free_m),
        cpu_ms,
    )  # fmt: skip


def figures(outcomes):
    near = [outcome for outcome in outcomes if outcome.range_m <= NEAR_M]
    errors = [error for outcome in near for error in outcome.errors]
    misses = np.concatenate([[], *(outcome.misses_m for outcome in near)])
    wide = np.concatenate([[], *(outcome.widths_m for outcome in near)]) >= WIDE_HOLE_M
    found_m, sites = misses[misses < IN_HOLE_M], [outcome.sites for outcome in outcomes]

    def median(values, scale=1):
        return f'{scale * np.median(values):.1f}' if len(values) else 'none'

    return {
        'Unsafe sites, over all messages': (
            f'{sum(o.unsafe for o in outcomes)} of {sum(o.offered for o in outcomes)}'
        ),
        'Drillable cells that touch steel': (
            f'{sum(o.touching for o in outcomes)} of {sum(o.free for o in outcomes)}'
        ),
        'Roofs with at least 5 sites': f'{sum(n >= ENOUGH_SITES for n in sites)} of {len(sites)}',
        'Sites on a roof, median': median(sites),
        'Within 2 m: roofs with at least 5 sites': (
            f'{sum(o.sites >= ENOUGH_SITES for o in near)} of {len(near)}'
        ),
        'Within 2 m: open holes found': f'{len(found_m)} of {len(misses)}',
        'Of those of 38 mm or more': f'{sum(misses[wide] < IN_HOLE_M)} of {sum(wide)}',
        'Within 2 m: hole centre, median mm': median(found_m, 1000),
        'Within 2 m: height, median mm': median([error.height_m for error in errors], 1000),
        'Within 2 m: axis, median degrees': median([error.axis_deg for error in errors]),
        'CPU for each tick, ms': median([outcome.cpu_ms for outcome in outcomes]),
    }


def print_table(outcomes):
    columns = {name: figures(each) for name, each in outcomes.items()}
    print(f'| | {" | ".join(columns)} |\n|{"---|" * (len(columns) + 1)}')
    for row in next(iter(columns.values())):
        print(f'| {row} | {" | ".join(column[row] for column in columns.values())} |', flush=True)


def park(seed):
    """The sites just after the rig has stopped, and after a minute more of its cameras' noise."""
    stop = {'pause_start_s': MOVING_S, 'pause_s': 2 * PARKED_S}
    world = World(strapped_roof(seed).model_copy(update=stop))
    settled_ns = START_NS + round((MOVING_S + SETTLING_S) * 1e9)
    world.end_ns = settled_ns + round(PARKED_S * 1e9)
    pipeline, mapper, before = Pipeline(Config(), world.rectification, Checks()), RoofMapper(), None
    for _, side, packet in world.packets():
        for result in pipeline.add(side, packet):
            mapper.add(placed(result, world.rig, world.pose(result.frame.stamp_ns)))
            if before is None and mapper.stamp_ns >= settled_ns:
                before = mapper.sites()
    after = mapper.sites()
    then, now = ({(s.id, *s.position_m, *s.axis) for s in each.sites} for each in (before, after))
    print(
        f'Roof {seed}: {len(then)} sites on parking, and {len(now)} a minute later, '
        f'of which {len(then & now)} are unchanged. {after.status.value}'
    )


def main(folder, first_seed, roofs, parked):
    outcomes = defaultdict(list)
    for seed in range(first_seed, first_seed + roofs):
        roof, rng = CachedRoof(seed, folder), np.random.default_rng(seed)
        results = list(roof.results())
        for name, pose in POSES.items():
            views = [placed(r, roof.rig, pose(roof, r.frame.stamp_ns, rng)) for r in results]
            outcomes[name].append(judge(roof, views))
    if roofs:
        print_table(outcomes)
    for seed in range(first_seed, first_seed + parked):
        park(seed)


if __name__ == '__main__':
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--cache', type=Path, help='A folder that keeps the roofs; 75 MB each.')
    parser.add_argument('--first-seed', type=int, default=FIRST_JUDGED_SEED)
    parser.add_argument('--roofs', type=int, default=50)
    parser.add_argument('--parked', type=int, default=3)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.cache or Path(scratch), given.first_seed, given.roofs, given.parked)
