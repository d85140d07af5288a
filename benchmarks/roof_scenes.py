"""The simulated roofs on which drill sites are judged, and what the pipeline makes of them."""

import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.config import Config
from rock_perception.pipeline import Pipeline
from rock_perception.simulation.scenario import Scenario, log_uniform, random_scenario

FIRST_TUNING_SEED = 200_000
FIRST_JUDGED_SEED = 300_000  # no threshold was chosen on this seed or a later one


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


def perceived(world):
    pipeline = Pipeline(Config(), world.rectification)
    for _, side, packet in world.packets():
        yield from pipeline.add(side, packet)


def poor_pose(odom_from_rig, stamp_ns, rng):
    """20 ms late, and off by 5 mm and 0.2 degrees on each axis, afresh at each tick."""
    error = np.eye(4)
    error[:3, :3] = Rotation.from_rotvec(rng.normal(0, 0.2, 3), degrees=True).as_matrix()
    error[:3, 3] = rng.normal(0, 0.005, 3)
    return odom_from_rig(stamp_ns - 20_000_000) @ error
