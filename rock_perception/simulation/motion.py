"""How the rig moves: steady travel, handheld sway, drill vibration and a pause."""

import cv2
import numpy as np

from rock_perception.simulation.scenario import Scenario

BRAKING_S = 0.1
LEG_S = 30.0  # the rig turns back after this long, and so stays where float32 is precise
# The rig's x axis looks up at the roof, and its stereo baseline runs along x of odom.
LOOKING_UP = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])


class Motion:
    def __init__(self, scenario: Scenario) -> None:
        rng = np.random.default_rng([scenario.seed, 2])
        self._scenario = scenario
        heading, lean = rng.uniform(0, 2 * np.pi, 2)
        tilt = np.radians(scenario.tilt_deg) * np.array([np.cos(lean), np.sin(lean), 0])
        self._attitude = cv2.Rodrigues(tilt)[0] @ LOOKING_UP
        self._start_m = -scenario.range_m * self._attitude[:, 0] * (1, 1, 0)

        turn_rate = scenario.speed_px_s / scenario.focal_px
        travel, shift, turn = np.sqrt(rng.dirichlet([0.8, 0.6, 0.9]))
        direction = np.array([np.cos(heading), np.sin(heading), 0])
        self._velocity_m_s = travel * turn_rate * scenario.range_m * direction
        # Sines on each of x, y, z, roll, pitch and yaw: three of sway, and one of vibration.
        rates = np.hstack([rng.uniform(1.5, 11, (6, 3)), rng.uniform(120, 350, (6, 1))])
        reach = np.array(
            [*shift * scenario.range_m * np.array([1, 1, 0.5]), 0.7 * turn, turn, turn]
        )
        sway = reach[:, None] * turn_rate * rng.uniform(0.2, 0.9, (6, 3)) / rates[:, :3]
        shake = np.array([0, 0, 0, 1, 1, 1]) * scenario.vibration_px / scenario.focal_px
        self._rates, self._sizes = rates, np.hstack([sway, shake[:, None]])
        self._phases = rng.uniform(0, 2 * np.pi, (6, 4))

    def odom_from_rig(self, time_s: float) -> np.ndarray:
        moving_s = self._time_in_motion(time_s)
        offsets = (self._sizes * np.sin(self._rates * moving_s + self._phases)).sum(axis=1)
        along_s = moving_s - min(self._scenario.duration_s, 4) / 2 + LEG_S / 2
        travelled_m = self._velocity_m_s * (LEG_S / 2 - abs(along_s % (2 * LEG_S) - LEG_S))
        pose = np.eye(4)
        pose[:3, :3] = self._attitude @ cv2.Rodrigues(offsets[3:])[0]
        pose[:3, 3] = self._start_m + travelled_m + offsets[:3]
        return pose

    def _time_in_motion(self, time_s: float) -> float:
        """A clock that slows to a halt for the pause, and then picks up again."""
        start_s, pause_s = self._scenario.pause_start_s, self._scenario.pause_s
        if not pause_s:
            return time_s
        halt_s, restart_s = start_s - BRAKING_S, start_s + pause_s
        return halt_s - _ramp(start_s - time_s) + _ramp(time_s - restart_s)


def _ramp(time_s: float) -> float:
    """The distance covered from rest at time 0, speeding up to 1 over `BRAKING_S`."""
    speeding_s = min(max(time_s, 0), BRAKING_S)
    return speeding_s**2 / (2 * BRAKING_S) + max(time_s - BRAKING_S, 0)
