"""Clock offsets, knocks and swapped cameras, on simulated roofs that no threshold was set on."""

import time
from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.config import EventsConfig
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.events.checks import Withheld
from rock_perception.events.clock_survey import PERIOD_TICKS, SURVEY_TICKS
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.windows import RATE_HZ
from rock_perception.geometry.reprojection import Reprojector
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, random_scenario
from rock_perception.simulation.world import PACKET_NS, START_NS, World

SEEDS = range(FIRST_UNSEEN_SEED + 600, FIRST_UNSEEN_SEED + 612)
DURATION_S, KNOCK_S = 2.5, 1.0
POSE_NS, SHOT_NS = 70_000_000, 200_000_000
HOST_LEAD_NS, L515_LEAD_NS = 150_000_000, -80_000_000
KNOCKS_DEG = {'0.3° of pitch': (0.3, 0, 0), '0.5° of roll': (0, 0, 0.5), '0.3° of yaw': (0, 0.3, 0)}
OTHER = {'left': 'right', 'right': 'left'}


class TimedMonitor(RigMonitor):
    def __init__(self):
        super().__init__()
        self.spent_ms = []

    def tick(self, *arguments):
        started_s = time.thread_time()
        checks = super().tick(*arguments)
        self.spent_ms.append(1000 * (time.thread_time() - started_s))
        return checks


def simulate(seed):
    update = {'duration_s': DURATION_S, 'pause_s': 0}
    world = World(random_scenario(seed).model_copy(update=update))
    shots = {ns: world.lidar_depth(ns) for ns in range(START_NS, world.end_ns, SHOT_NS)}
    return world, list(world.packets()), shots


def watch(world, packets, shots, *, offset_ms=0, knock_deg=None, swap=False, leads_ns=(0, 0)):
    """The checks of each tick, as the live graph would make them, and the monitor."""
    pair, sensors = world.rectification, world.rig.sensors
    right = replace(pair.right, sensor_pixels=pair.right.sensor_pixels.copy())
    monitor, checks = TimedMonitor(), []
    if knock_deg:  # between surveys it looks least often
        monitor.survey.ticks = SURVEY_TICKS
    accumulator = EventAccumulator(EventsConfig(), replace(pair, right=right), monitor)
    rig_from_view = sensors['left'].rig_from_optical @ pair.left.optical_from_rectified
    view_from_depth = np.linalg.inv(rig_from_view) @ sensors['depth'].rig_from_optical
    reprojector = Reprojector(sensors['depth'].camera, pair.left.camera, view_from_depth)
    for end_ns, side, packet in packets:
        now_ns = end_ns - PACKET_NS
        if side == 'right':
            packet = packet.earlier(-offset_ms * 10**6)
        elif knock_deg and now_ns == START_NS + round(KNOCK_S * 1e9):
            turn = Rotation.from_rotvec(knock_deg, degrees=True).as_matrix()
            knocked = turn @ right.rectified_from_optical
            right.sensor_pixels[:] = right.sensor.pixels_of(right.camera, knocked)
        if side == 'left' and (now_ns - START_NS) % POSE_NS == 0:
            monitor.add_pose(now_ns + leads_ns[0], world.pose(now_ns) @ rig_from_view)
        if side == 'left' and now_ns in shots:
            monitor.add_lidar(now_ns + leads_ns[1], reprojector.depth(shots[now_ns] / 1000))
        checks += [f.checks for f in accumulator.add(OTHER[side] if swap else side, packet)]
    return checks, monitor


def first_s(checks, condition):
    return next((tick / RATE_HZ for tick, each in enumerate(checks) if condition(each)), np.nan)


def measure(world, packets, shots):
    """Each figure of one roof; NaN where the thing never happened."""
    sound, monitor = watch(world, packets, shots)
    yield 'Sound rig: first depth, s', first_s(sound, lambda c: not c.withheld)
    faults = sum(bool(c.withheld and c.withheld.is_fault) for c in sound)
    yield 'Sound rig: ticks with a false alarm', faults
    corrected = (
        c.clocks.right_offset_ns or c.clocks.host.is_corrected or c.clocks.l515.is_corrected
        for c in sound
    )
    yield 'Sound rig: ticks with a clock wrongly corrected', sum(map(bool, corrected))
    yield 'Sound rig: misalignment, px', max(c.alignment.worst_px for c in sound if c.alignment)
    surveying_ms, resting_ms = (
        np.mean(each.spent_ms[-RATE_HZ:])
        for each in (monitor, watch(world, packets, {}, knock_deg=(0, 0, 0))[1])
    )
    share = SURVEY_TICKS / PERIOD_TICKS
    yield 'Sound rig: CPU for a tick, ms', share * surveying_ms + (1 - share) * resting_ms
    for offset_ms in 7, -2000:
        checks, monitor = watch(world, packets, {}, offset_ms=offset_ms)
        found_s = first_s(checks, lambda c: c.clocks.right_offset_ns)
        yield f'Right clock {offset_ms:+} ms: corrected after, s', found_s
        error_ms = abs(monitor.conclude().clocks.right_offset_ns / 1e6 - offset_ms)
        yield f'Right clock {offset_ms:+} ms: error, ms', error_ms if found_s >= 0 else np.nan
    clocks = (
        watch(world, packets, shots, leads_ns=(HOST_LEAD_NS, L515_LEAD_NS))[1].conclude().clocks
    )
    for name, clock, lead_ns in (
        ('TF', clocks.host, HOST_LEAD_NS),
        ('L515', clocks.l515, L515_LEAD_NS),
    ):
        error_ms = abs((clock.lead_ns or np.nan) - lead_ns) / 1e6
        yield f'{name} clock {lead_ns // 10**6:+} ms: error, ms', error_ms
    for name, knock_deg in KNOCKS_DEG.items():
        checks, _ = watch(world, packets, shots if knock_deg[1] else {}, knock_deg=knock_deg)
        yield f'{name}: reported after, s', first_s(checks, lambda c: c.lost_calibration) - KNOCK_S
        yield (
            f'{name}: ticks with a clock wrongly corrected',
            sum(bool(c.clocks.right_offset_ns) for c in checks),
        )
    checks, _ = watch(world, packets, {}, swap=True)
    yield 'Swapped: ticks with depth', sum(not c.withheld for c in checks)
    yield 'Swapped: named after, s', first_s(checks, lambda c: c.withheld is Withheld.SWAPPED)


def main():
    figures = defaultdict(list)
    for seed in SEEDS:
        for name, value in measure(*simulate(seed)):
            figures[name].append(value)
    print(f'| Figure | Roofs, of {len(SEEDS)} | Median | Worst |\n|---|---|---|---|')
    for name, values in figures.items():
        count, median, worst = np.isfinite(values).sum(), np.nanmedian(values), np.nanmax(values)
        print(f'| {name} | {count} | {median:.2g} | {worst:.2g} |')


if __name__ == '__main__':
    main()
