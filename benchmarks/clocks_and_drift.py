"""Clock offsets, knocks and false alarms, on simulated roofs that no threshold was set on.

The packets are fed as the live graph gets them, so nothing is known beforehand.
"""

import time
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.config import Config
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.events.checks import Withheld
from rock_perception.events.clock_survey import PERIOD_TICKS, SURVEY_TICKS
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.windows import RATE_HZ
from rock_perception.geometry.reprojection import Reprojector
from rock_perception.pipeline import Perceiver
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, random_room, random_scenario
from rock_perception.simulation.world import PACKET_NS, START_NS, World

FIRST_SEED, ROOFS, ROOMS = FIRST_UNSEEN_SEED + 700, 6, 4
DURATION_S, KNOCK_S = 2.5, 1.0
MS = 10**6
POSE_NS, SHOT_NS = 70 * MS, 200 * MS
SCORED_NS = [START_NS + ms * MS for ms in (2200, 2300, 2400)]
OFFSETS_MS = 7, -7, 2000, -2000
LEADS_MS = {'TF': 150, 'L515': -80}
KNOCKS_DEG = {'0.3° of pitch': (0.3, 0, 0), '0.5° of roll': (0, 0, 0.5), '0.3° of yaw': (0, 0.3, 0)}
OTHER = {'left': 'right', 'right': 'left'}


class SteadyWorld(World):
    """The rig travels in a straight line, at one speed, along the straps."""

    def pose(self, stamp_ns):
        scenario, pose = self.scenario, super().pose(START_NS)
        speed_m_s = scenario.speed_px_s * scenario.range_m / scenario.focal_px
        heading = np.radians(scenario.strap_angle_deg)
        direction = np.array([np.cos(heading), np.sin(heading), 0])
        pose[:3, 3] += (stamp_ns - START_NS) / 1e9 * speed_m_s * direction
        return pose


CONDITIONS = {
    'Parked, in flicker and dust': (
        World, {'speed_px_s': 0, 'vibration_px': 0, 'flicker': 0.4, 'dust': 1}
    ),
    'Stops for 1 s': (World, {'pause_start_s': 0.8, 'pause_s': 1.0}),
    'Drilling: vibration alone': (World, {'speed_px_s': 0, 'vibration_px': 0.7, 'dust': 0.6}),
    'Strong flicker': (World, {'flicker': 0.5}),
    'Thick dust, drips and noise': (World, {'dust': 1, 'drips': 8, 'noise_hz': 10}),
    'Steady travel along the baseline': (SteadyWorld, {'strap_angle_deg': 0}),
    'Steady travel across the baseline': (SteadyWorld, {'strap_angle_deg': 90}),
}  # fmt: skip


class TimedMonitor(RigMonitor):
    """Counts the CPU time of everything that the checks add to a tick."""

    def __init__(self):
        super().__init__()
        self.spent_ms = [0.0]
        self.add_pose, self.add_lidar = self._timed(self.add_pose), self._timed(self.add_lidar)
        self.sync.add = self._timed(self.sync.add)

    def tick(self, *arguments):
        self.spent_ms.append(0.0)
        return self._timed(super().tick)(*arguments)

    def _timed(self, method):
        def timed(*arguments):
            started_s = time.thread_time()
            result = method(*arguments)
            self.spent_ms[-1] += 1000 * (time.thread_time() - started_s)
            return result

        return timed


@dataclass
class Run:
    monitor: TimedMonitor = field(default_factory=TimedMonitor)
    checks: list = field(default_factory=list)
    scored_frames: list = field(default_factory=list)

    def first_s(self, condition):
        return next((i / RATE_HZ for i, each in enumerate(self.checks) if condition(each)), np.nan)

    def count(self, condition):
        return sum(bool(condition(each)) for each in self.checks)

    def depth_error_mm(self, world, perceiver):
        """The median over the last moments; NaN if depth was withheld at any."""
        depths = ((f.stamp_ns, perceiver.perceive(f).depth) for f in self.scored_frames)
        errors_m = [d.depth_m - world.truth(ns).depth_m if d else np.nan for ns, d in depths]
        return 1000 * np.mean([np.nanmedian(abs(each)) for each in errors_m])


def simulate(scenario, kind=World, **changes):
    changes = {'duration_s': DURATION_S, 'pause_s': 0} | changes
    world = kind(scenario.model_copy(update=changes))
    shots = {ns: world.lidar_depth(ns) for ns in range(START_NS, world.end_ns, SHOT_NS)}
    return world, list(world.packets()), shots


def watch(world, packets, shots, *, offset_ms=0, knock_deg=None, swap=False, leads_ms=(0, 0)):
    pair, sensors, run = world.rectification, world.rig.sensors, Run()
    right = replace(pair.right, sensor_pixels=pair.right.sensor_pixels.copy())
    if knock_deg:  # between surveys it looks least often
        run.monitor.survey.ticks = SURVEY_TICKS
    accumulator = EventAccumulator(Config().events, replace(pair, right=right), run.monitor)
    rig_from_view = sensors['left'].rig_from_optical @ pair.left.optical_from_rectified
    view_from_depth = np.linalg.inv(rig_from_view) @ sensors['depth'].rig_from_optical
    reprojector = Reprojector(sensors['depth'].camera, pair.left.camera, view_from_depth)
    for end_ns, side, packet in packets:
        now_ns = end_ns - PACKET_NS
        if side == 'right':
            packet = packet.earlier(-offset_ms * MS)
        elif knock_deg and now_ns == START_NS + round(KNOCK_S * 1e9):
            turn = Rotation.from_rotvec(knock_deg, degrees=True).as_matrix()
            knocked = turn @ right.rectified_from_optical
            right.sensor_pixels[:] = right.sensor.pixels_of(right.camera, knocked)
        if side == 'left' and (now_ns - START_NS) % POSE_NS == 0:
            run.monitor.add_pose(now_ns + leads_ms[0] * MS, world.pose(now_ns) @ rig_from_view)
        if side == 'left' and now_ns in shots:
            depth_m = np.where(shots[now_ns], shots[now_ns] / 1000, np.nan)
            run.monitor.add_lidar(now_ns + leads_ms[1] * MS, reprojector.depth(depth_m))
        for frame in accumulator.add(OTHER[side] if swap else side, packet):
            run.checks.append(frame.checks)
            run.scored_frames += [frame] * (frame.stamp_ns in SCORED_NS)
    return run


def is_alarm(checks):
    return checks.withheld and checks.withheld.is_fault


def is_corrected(checks):
    clocks = checks.clocks
    return clocks.right_offset_ns or clocks.host.is_corrected or clocks.l515.is_corrected


def has_depth(checks):
    return not checks.withheld


def is_lost(checks):
    return checks.lost_calibration


def measure(perceiver, world, packets, shots):
    """Each figure of one roof; NaN where the thing never happened."""
    sound = watch(world, packets, shots)
    yield 'Sound rig: first depth, s', sound.first_s(has_depth)
    yield 'Sound rig: ticks with a false alarm', sound.count(is_alarm)
    yield 'Sound rig: ticks with a clock wrongly corrected', sound.count(is_corrected)
    rows_px = [each.alignment.worst_px for each in sound.checks if each.alignment]
    yield 'Sound rig: misalignment, px', max(rows_px, default=np.nan)
    resting, share = watch(world, packets, {}, knock_deg=(0, 0, 0)), SURVEY_TICKS / PERIOD_TICKS
    surveying_ms, resting_ms = (np.mean(r.monitor.spent_ms[-RATE_HZ:]) for r in (sound, resting))
    yield 'CPU for a tick, ms: during a survey, with the L515', surveying_ms
    yield 'CPU for a tick, ms: on average', share * surveying_ms + (1 - share) * resting_ms
    sound_mm = sound.depth_error_mm(world, perceiver)
    for offset_ms in OFFSETS_MS:
        run, name = watch(world, packets, {}, offset_ms=offset_ms), f'Right clock {offset_ms:+} ms'
        yield f'{name}: corrected after, s', run.first_s(is_corrected)
        yield f'{name}: error, ms', abs(run.checks[-1].clocks.right_offset_ns / MS - offset_ms)
        yield (
            f'{name}: depth error over that in step',
            run.depth_error_mm(world, perceiver) / sound_mm,
        )
        yield f'{name}: ticks taken for a knock', run.count(is_lost)
    clocks = watch(world, packets, shots, leads_ms=[*LEADS_MS.values()]).monitor.conclude().clocks
    for (name, lead_ms), clock in zip(LEADS_MS.items(), (clocks.host, clocks.l515), strict=True):
        yield (
            f'{name} clock {lead_ms:+} ms: error, ms',
            abs((clock.lead_ns or np.nan) / MS - lead_ms),
        )
    for name, knock_deg in KNOCKS_DEG.items():
        run = watch(world, packets, shots if knock_deg[1] else {}, knock_deg=knock_deg)
        yield f'{name}: reported after, s', run.first_s(is_lost) - KNOCK_S
        yield f'{name}: ticks with a clock wrongly corrected', run.count(is_corrected)
    swapped = watch(world, packets, {}, swap=True)
    yield 'Swapped: ticks with depth', swapped.count(has_depth)
    yield 'Swapped: named after, s', swapped.first_s(lambda c: c.withheld is Withheld.SWAPPED)


def print_ordinary_roofs():
    figures, perceiver = defaultdict(list), Perceiver(Config())
    for seed in range(FIRST_SEED, FIRST_SEED + ROOFS):
        for name, value in measure(perceiver, *simulate(random_scenario(seed))):
            figures[name].append(value)
    print(f'| Figure | Roofs, of {ROOFS} | Median | Worst |\n|---|---|---|---|')
    for name, values in figures.items():
        count, median, worst = np.isfinite(values).sum(), np.nanmedian(values), np.nanmax(values)
        print(f'| {name} | {count} | {median:.3g} | {worst:.3g} |', flush=True)


def hard_conditions():
    for seed, (name, (kind, changes)) in enumerate(CONDITIONS.items(), FIRST_SEED + 20):
        scenario = random_scenario(seed).model_copy(update={'speed_px_s': 60})
        yield name, simulate(scenario, kind, **changes)
    for number in range(1, ROOMS + 1):
        yield f'Sparse events: room {number}', simulate(random_room(FIRST_SEED + 40 + number))


def print_hard_conditions():
    print(
        '\n| Condition | First depth, s | False alarms or corrections | Pitch reported after, s |'
    )
    print('|---|---|---|---|')
    for name, (world, packets, shots) in hard_conditions():
        sound = watch(world, packets, shots)
        false = sound.count(is_alarm) + sound.count(is_corrected)
        knock_s = watch(world, packets, {}, knock_deg=(0.3, 0, 0)).first_s(is_lost) - KNOCK_S
        print(f'| {name} | {sound.first_s(has_depth):.2f} | {false} | {knock_s:.2f} |', flush=True)


if __name__ == '__main__':
    print_ordinary_roofs()
    print_hard_conditions()
