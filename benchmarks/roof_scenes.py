"""The simulated roofs on which drill sites are judged, and what the pipeline makes of them."""

import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.config import Config, EventsConfig
from rock_perception.events.accumulator import EventAccumulator, EventFrame, EventView
from rock_perception.events.checks import Checks
from rock_perception.events.filters import WindowHealth
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import SIDES
from rock_perception.geometry.rectification import rectify_pair
from rock_perception.pipeline import Perceiver
from rock_perception.replay.mapping import Placement, view_of
from rock_perception.simulation.motion import Motion
from rock_perception.simulation.mounting import build_rig
from rock_perception.simulation.roof_plan import RoofPlan
from rock_perception.simulation.scenario import Scenario, log_uniform, random_scenario
from rock_perception.simulation.world import START_NS, World

FIRST_TUNING_SEED = 200_000
FIRST_JUDGED_SEED = 300_100  # no threshold was chosen on this seed or a later one


def strapped_roof(seed):
    """1.5 s under straps. Mesh, cables, ledges, tilt, air, lamp and sensor are drawn as ever."""
    drawn, rng = random_scenario(seed), np.random.default_rng([seed, 8])
    range_m = rng.uniform(1.3, 3.4)
    fixed = {
        'duration_s': 1.5,
        'range_m': range_m,
        'step_m': min(drawn.step_m, range_m / 5),
        'straps': True,
        'objects': 0,
        'focal_px': rng.uniform(260, 420),
        'baseline_m': rng.uniform(0.08, 0.2),
        'speed_px_s': log_uniform(rng, 50, 200),
        'pause_s': 0,
    }
    return Scenario(**drawn.model_dump() | fixed)


def simulate(seed, folder):
    """Keep a roof's event stacks and its truth in `folder`, unless they are there already."""
    if (folder / f'{seed}.npz').exists():
        return
    world = World(strapped_roof(seed))
    accumulator = EventAccumulator(EventsConfig(), world.rectification, RigMonitor(Checks()))
    frames = [f for _, side, packet in world.packets() for f in accumulator.add(side, packet)]
    frames = [frame for frame in frames if frame.right]
    scene = world.scene
    np.save(folder / f'{seed}.npy', [(f.left.stack, f.trusted_right_stack) for f in frames])
    np.savez_compressed(
        folder / f'{seed}.npz',
        stamps_ns=[frame.stamp_ns for frame in frames],
        live=[frame.left.health.live and frame.right.health.live for frame in frames],
        **vars(RoofPlan.of_layers(scene.cell_m, scene.height_m, scene.surface)),
    )


class CachedRoof:
    """What `simulate` kept."""

    def __init__(self, seed, folder):
        simulate(seed, folder)
        self.seed, self.scenario = seed, strapped_roof(seed)
        self.rig, self._motion = build_rig(self.scenario), Motion(self.scenario)
        self._stacks = np.load(folder / f'{seed}.npy', mmap_mode='r')
        kept = dict(np.load(folder / f'{seed}.npz'))
        self.stamps_ns, self._live = kept.pop('stamps_ns').tolist(), kept.pop('live').tolist()
        self.plan = RoofPlan(**kept | {'cell_m': float(kept['cell_m'])})

    def pose(self, stamp_ns):
        return self._motion.odom_from_rig((stamp_ns - START_NS) / 1e9)

    def results(self):
        left, right = (self.rig.sensors[side].camera for side in SIDES)
        pair = rectify_pair(left, right, self.rig.transform('left', 'right'))
        perceiver = Perceiver(Config())
        for stamp_ns, live, stacks in zip(self.stamps_ns, self._live, self._stacks, strict=True):
            health = WindowHealth(0, 0, 0, 0, 0.0, live)
            views = (EventView(None, np.array(stack), health) for stack in stacks)
            yield perceiver.perceive(EventFrame(stamp_ns, *views, pair))


def placed(result, rig, odom_from_rig):
    """The map's view of a result. `odom_from_rig` is None for a rig with no poses."""
    rig_from_left = rig.sensors['left'].rig_from_optical
    odom_from_left = None if odom_from_rig is None else odom_from_rig @ rig_from_left
    return view_of(result, Placement(odom_from_left, rig_from_left))


def poor_pose(odom_from_rig, stamp_ns, rng):
    """20 ms late, and off by 5 mm and 0.2 degrees on each axis, afresh at each tick."""
    error = np.eye(4)
    error[:3, :3] = Rotation.from_rotvec(rng.normal(0, 0.2, 3), degrees=True).as_matrix()
    error[:3, 3] = rng.normal(0, 0.005, 3)
    return odom_from_rig(stamp_ns - 20_000_000) @ error
