"""A simulated rig: real lenses and mounts are never quite as drawn."""

import numpy as np
from scipy.spatial.transform import Rotation

from rock_perception.config import FramesConfig
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.rig import Rig, Sensor
from rock_perception.simulation.render import Lamp
from rock_perception.simulation.scenario import Scenario, log_uniform

BODY_FROM_OPTICAL = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5])


def build_rig(scenario: Scenario) -> Rig:
    rng, frames = np.random.default_rng([scenario.seed, 4]), FramesConfig()
    barrel = rng.uniform(0, 0.36)

    def event_camera() -> Camera:
        focal_px, k1 = scenario.focal_px * rng.normal(1, 0.006), barrel * rng.normal(1, 0.04)
        cx, cy = rng.normal((scenario.width / 2, scenario.height / 2), 4).tolist()
        distortion = (-k1, 0.46 * k1, *rng.normal(0, 0.0005, 2).tolist(), 0.0)
        return Camera(
            scenario.width, scenario.height, focal_px, focal_px, cx, cy, distortion=distortion
        )

    def mounted(frame: str, camera: Camera, left_m: float, up_m: float) -> Sensor:
        pose = np.eye(4)
        pose[:3, :3] = (
            Rotation.from_rotvec(rng.normal(0, 0.008, 3)) * BODY_FROM_OPTICAL
        ).as_matrix()
        pose[:3, 3] = 0.02, left_m, up_m
        return Sensor(frame, camera, pose)

    half_m = scenario.baseline_m / 2
    color, depth = Camera(640, 360, 455, 455, 322, 178), Camera(640, 480, 458, 458, 317, 243)
    return Rig(
        frames.rig,
        {
            'left': mounted(frames.left, event_camera(), half_m, 0.04),
            'right': mounted(frames.right, event_camera(), -half_m, 0.04),
            'color': mounted('camera_color_optical_frame', color, 0.0, -0.016),
            'depth': mounted('camera_depth_optical_frame', depth, 0.0, -0.03),
        },
    )


def build_lamp(scenario: Scenario) -> Lamp:
    rng = np.random.default_rng([scenario.seed, 5])
    around, away_m = rng.uniform(0, 2 * np.pi), log_uniform(rng, 0.04, 0.6)
    return Lamp(
        position_m=np.array(
            [rng.uniform(-0.2, 0), away_m * np.cos(around), away_m * np.sin(around)]
        ),
        fill=log_uniform(rng, 0.12, 0.85),
        beam=log_uniform(rng, 0.2, 8),
        sharpness=log_uniform(rng, 6, 120),
    )
