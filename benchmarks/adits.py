"""Two simulated adits of a mine that is unlike the training set, after the papers' Miami and Army.

Their rock, steel and sensor settings were fixed before anything was trained on them.
"""

import numpy as np

from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, Scenario, log_uniform

ADITS = ('miami', 'army')
# Mismatch and lag lie beyond anything that the shipped networks saw.
SENSOR = {'threshold': 0.17, 'mismatch': 0.28, 'lag_ms': 9.0, 'noise_hz': 3.0, 'hot_pixels': 80}


def area_scenario(adit: str, area: int) -> Scenario:
    seed = FIRST_UNSEEN_SEED + 10_000 * (1 + ADITS.index(adit)) + area
    rng = np.random.default_rng(seed)
    if adit == 'miami':
        roof = {'range_m': rng.uniform(1, 2), 'strap_angle_deg': rng.normal(0, 4)}
    else:
        roof = {
            'range_m': log_uniform(rng, 1, 10),
            'strap_angle_deg': rng.uniform(-90, 90),
            'mesh': rng.random() < 0.5,
            'objects': rng.integers(4),
            'defocus_px': rng.uniform(0.4, 1.3),
        }
    return Scenario(
        seed=seed, mine='conglomerate', duration_s=1.25, tilt_deg=rng.uniform(0, 20),
        cables=rng.integers(3), speed_px_s=log_uniform(rng, 70, 200), dust=rng.uniform(0, 0.25),
        **roof, **SENSOR,
    )  # fmt: skip
