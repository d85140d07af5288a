"""What one simulated recording is like. Its seed decides all finer detail."""

from typing import Literal

import numpy as np
from pydantic import Field, model_validator

from rock_perception.config import Section

STEEPEST_RAY_DEG = 75.0


class Scenario(Section):
    """The defaults are an ordinary strapped roof, seen by a moving rig."""

    version: Literal[1] = 1
    seed: int = Field(0, ge=0)
    duration_s: float = Field(2.0, ge=0.1, le=3600)

    mine: Literal['varied', 'conglomerate', 'room'] = Field(
        'varied', description='Its rock and steel. A room has neither.'
    )
    range_m: float = Field(1.6, ge=0.5, le=12, description='To the roof, along the view.')
    tilt_deg: float = Field(8.0, ge=0, le=35, description='Of the view from the vertical.')
    step_m: float = Field(0.0, ge=0, le=0.4, description='The drop of a ledge in the roof.')
    straps: bool = True
    strap_angle_deg: float = Field(15.0, description='From the stereo baseline.')
    mesh: bool = False
    cables: int = Field(1, ge=0, le=10)
    objects: int = Field(0, ge=0, le=50)

    width: int = Field(346, ge=64, le=1280)
    height: int = Field(260, ge=64, le=1024)
    focal_px: float = Field(325.0, ge=150, le=1500)
    baseline_m: float = Field(0.12, ge=0.03, le=0.5)
    defocus_px: float = Field(0.4, ge=0, le=4)

    speed_px_s: float = Field(90.0, ge=0, le=1000, description='Of the roof across the picture.')
    vibration_px: float = Field(0.0, ge=0, le=3)
    pause_start_s: float = Field(0.0, ge=0)
    pause_s: float = Field(0.0, ge=0, description='How long the rig stands still.')

    flicker: float = Field(0.0, ge=0, le=0.8, description="The lamp's swing, in log brightness.")
    flicker_hz: float = Field(120.0, ge=10, le=250)
    dust: float = Field(0.1, ge=0, le=1, description='From clear air to a thick cloud.')
    drips: int = Field(0, ge=0, le=100, description='How many are falling at once.')

    threshold: float = Field(0.2, ge=0.05, le=1, description='Log brightness for one event.')
    mismatch: float = Field(0.12, ge=0, le=0.4, description='Spread of thresholds, relative.')
    unlikeness: float = Field(0.08, ge=0, le=0.4, description='The same, between the cameras.')
    noise_hz: float = Field(0.5, ge=0, le=50, description='Background events of one pixel.')
    hot_pixels: int = Field(12, ge=0, le=1000)
    lag_ms: float = Field(1.0, ge=0, le=30, description='Of a pixel of middling brightness.')
    lidar_hz: float = Field(5.0, ge=0, le=30, description='0 leaves the L515 off.')

    @model_validator(mode='after')
    def _can_be_rendered(self) -> 'Scenario':
        if self.step_m > self.range_m / 4:
            raise ValueError('keep step_m under a quarter of range_m')
        corner_deg = np.degrees(np.arctan(np.hypot(self.width, self.height) / 2 / self.focal_px))
        if corner_deg + self.tilt_deg > STEEPEST_RAY_DEG:
            raise ValueError('the view grazes the roof: raise focal_px or lower tilt_deg')
        if 0 < self.lidar_hz < 0.1:
            raise ValueError('set lidar_hz to 0, or to at least 0.1')
        return self


FIRST_UNSEEN_SEED = 100_000  # no recipe trains on this seed or a later one
DEMO = Scenario(seed=FIRST_UNSEEN_SEED + 3, mesh=True)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def random_scenario(seed: int) -> Scenario:
    """One of all the roofs, rigs and conditions that the networks should cope with."""
    rng = np.random.default_rng([seed, 0])

    def sometimes(chance: float, low: float, high: float) -> float:
        return log_uniform(rng, low, high) if rng.random() < chance else 0.0

    range_m = log_uniform(rng, 1.0, 4.0) if rng.random() < 0.85 else log_uniform(rng, 4.0, 10.0)
    focal_px = log_uniform(rng, 220, 450) if rng.random() < 0.85 else log_uniform(rng, 450, 680)
    along_baseline = rng.random() < 0.3
    return Scenario(
        seed=seed,
        range_m=range_m,
        tilt_deg=30 * rng.random() ** 1.3,
        step_m=min(sometimes(0.2, 0.04, 0.35), range_m / 5),
        straps=rng.random() < 0.88,
        strap_angle_deg=rng.normal(0, 5) if along_baseline else rng.uniform(-90, 90),
        mesh=rng.random() < 0.42,
        cables=int(sometimes(0.55, 1, 4)),
        objects=int(sometimes(0.3, 1, 6) + sometimes(0.04, 15, 40)),
        focal_px=focal_px,
        baseline_m=min(log_uniform(rng, 0.06, 0.25), 50 * range_m / focal_px),
        defocus_px=sometimes(0.8, 0.3, 0.8) + sometimes(0.1, 0.3, 1.2),
        speed_px_s=log_uniform(rng, 35, 280) if rng.random() < 0.85 else log_uniform(rng, 4, 35),
        vibration_px=sometimes(0.3, 0.05, 0.7),
        pause_start_s=max(0.0, rng.uniform(-0.3, 0.6)),
        pause_s=sometimes(0.17, 0.2, 1.5),
        flicker=sometimes(0.28, 0.03, 0.5),
        flicker_hz=rng.choice([100, 120, 100, 120, rng.uniform(45, 200)]),
        dust=sometimes(0.55, 0.05, 1),
        drips=int(sometimes(0.12, 1, 12)),
        threshold=log_uniform(rng, 0.1, 0.4),
        mismatch=rng.uniform(0.03, 0.24),
        noise_hz=log_uniform(rng, 0.1, 12),
        hot_pixels=int(sometimes(0.9, 2, 60)),
        lag_ms=sometimes(0.75, 0.3, 7),
    )


def random_room(seed: int) -> Scenario:
    """Sparse events from the edges of ordinary things, by cameras that nobody has tuned."""
    rng, usual = np.random.default_rng([seed, 8]), random_scenario(seed)
    return usual.model_copy(
        update={
            'mine': 'room', 'range_m': min(usual.range_m, 4.0), 'step_m': 0.0, 'dust': 0.0,
            'drips': 0, 'objects': int(rng.integers(1, 9)), 'cables': int(rng.random() < 0.3),
            'baseline_m': 0.7 * usual.baseline_m, 'speed_px_s': log_uniform(rng, 15, 200),
            'threshold': log_uniform(rng, 0.15, 0.6), 'unlikeness': 0.18,
            'noise_hz': log_uniform(rng, 0.01, 8),
        }
    )  # fmt: skip
