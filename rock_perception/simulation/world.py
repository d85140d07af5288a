"""A scenario brought to life: what each sensor reports, and what is really there."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from rock_perception.events.packet import SIDES, EventPacket, Side, joined
from rock_perception.geometry.rectification import rectify_pair
from rock_perception.geometry.rig import SensorName
from rock_perception.simulation.air import Air
from rock_perception.simulation.event_sensor import EventSensor, log_brightness
from rock_perception.simulation.motion import Motion
from rock_perception.simulation.mounting import build_lamp, build_rig
from rock_perception.simulation.photos import Photos
from rock_perception.simulation.render import Viewer
from rock_perception.simulation.scenario import Scenario
from rock_perception.simulation.scene import BLUE, GREY, RED, build_scene

START_NS = 1_750_000_000 * 10**9
PACKET_NS = 10_000_000
STEP_PX = 1.0  # the most that the picture moves between two renderings
LIDAR_NOISE_M = 0.002
LIDAR_RANGE_M = 9.0
COLOR_NOISE = 1.5  # grey levels


@dataclass(frozen=True)
class Truth:
    """What is at the centre of each pixel of the rectified left camera."""

    depth_m: np.ndarray
    surface: np.ndarray  # UNKNOWN where the left sensor does not look
    seen_by_both: np.ndarray  # in the right sensor's field of view too


class World:
    def __init__(self, scenario: Scenario, photos: Photos | None = None) -> None:
        self.scenario = scenario
        self.rig, self.lamp = build_rig(scenario), build_lamp(scenario)
        self.motion, self.air = Motion(scenario), Air(scenario)
        self.scene = build_scene(scenario, photos or Photos())
        left, right = (self.rig.sensors[side] for side in SIDES)
        self.rectification = rectify_pair(
            left.camera, right.camera, self.rig.transform('left', 'right')
        )
        rig_from_rectified = left.rig_from_optical @ self.rectification.left.optical_from_rectified
        self._rectified = Viewer(self.scene, self.rectification.left.camera, rig_from_rectified)
        self._rectified.aim(self.pose(START_NS))
        self._exposure = 1 / np.median(self._rectified.brightness(self.lamp))
        self.end_ns = START_NS + round(scenario.duration_s * 1e9)

    def pose(self, stamp_ns: int) -> np.ndarray:
        """`odom_from_rig`, as a 4x4 matrix."""
        return self.motion.odom_from_rig((stamp_ns - START_NS) / 1e9)

    def packets(self, sides: tuple[Side, ...] = SIDES) -> Iterator[tuple[int, Side, EventPacket]]:
        """The cameras' events, 10 ms at a time, each with the time at which it is complete."""
        cameras = [self._event_packets(side) for side in sides]
        for pair in zip(*cameras, strict=True):
            yield from pair

    def truth(self, stamp_ns: int) -> Truth:
        pair = self.rectification
        assert pair.right
        self._rectified.aim(self.pose(stamp_ns))
        depth_m, surface = self._rectified.truth()
        surface[pair.left.sensor_pixels[..., 0] < 0] = 0
        rows, columns = np.indices(depth_m.shape)
        in_right = np.rint(columns - pair.left.camera.fx * pair.baseline_m / depth_m).astype(int)
        right_sees = (in_right >= 0) & (
            pair.right.sensor_pixels[rows, np.maximum(in_right, 0), 0] >= 0
        )
        return Truth(depth_m, surface, right_sees & (surface > 0))

    def roof_brightness(self, stamp_ns: int) -> np.ndarray:
        """Log brightness in the rectified left camera, in clear air and steady light."""
        self._rectified.aim(self.pose(stamp_ns))
        return log_brightness(self._picture(self._rectified))

    def lidar_depth(self, stamp_ns: int) -> np.ndarray:
        """The L515's depth image: uint16 millimetres, and 0 where too little light came back."""
        rng, viewer = (
            np.random.default_rng([self.scenario.seed, stamp_ns]),
            self._viewer('depth', stamp_ns),
        )
        depth_m, _ = viewer.truth()
        returned = viewer.brightness(self.lamp) * self._exposure > 0.04
        measured_m = depth_m + LIDAR_NOISE_M * rng.standard_normal(depth_m.shape, np.float32)
        return np.where(returned & (depth_m < LIDAR_RANGE_M), np.rint(1000 * measured_m), 0).astype(
            np.uint16
        )

    def color_image(self, stamp_ns: int) -> np.ndarray:
        """The L515's colour image, as rgb8."""
        viewer, bands = self._viewer('color', stamp_ns), []
        for band in (RED, GREY, BLUE):
            material = self.scene.material.copy()
            material[..., 0] *= np.exp(band * self.scene.warmth)
            bands.append(
                self._through_air(
                    viewer.brightness(self.lamp, material) * self._exposure, viewer, stamp_ns
                )
            )
        levels = 255 * np.clip(0.2 * np.dstack(bands), 0, 1) ** (1 / 2.2)
        rng = np.random.default_rng([self.scenario.seed, stamp_ns, 1])
        levels += COLOR_NOISE * rng.standard_normal(levels.shape, np.float32)
        return np.clip(levels, 0, 255).astype(np.uint8)

    def color_truth(self, stamp_ns: int) -> np.ndarray:
        """The `Surface` at each pixel of the L515's colour image."""
        return self._viewer('color', stamp_ns).truth()[1]

    def _viewer(self, name: SensorName, stamp_ns: int) -> Viewer:
        sensor = self.rig.sensors[name]
        viewer = Viewer(self.scene, sensor.camera, sensor.rig_from_optical)
        viewer.aim(self.pose(stamp_ns))
        return viewer

    def _picture(self, viewer: Viewer) -> np.ndarray:
        image, blur_px = viewer.brightness(self.lamp) * self._exposure, self.scenario.defocus_px
        return cv2.GaussianBlur(image, (0, 0), blur_px) if blur_px else image

    def _through_air(self, image: np.ndarray, viewer: Viewer, stamp_ns: int) -> np.ndarray:
        pose = self.pose(stamp_ns) @ viewer.rig_from_optical
        return self.air.cloud(image, viewer.camera, pose, (stamp_ns - START_NS) / 1e9)

    def _event_packets(self, side: Side) -> Iterator[tuple[int, Side, EventPacket]]:
        rng = np.random.default_rng([self.scenario.seed, 6, SIDES.index(side)])
        viewer = self._viewer(side, START_NS)
        roof = self._picture(viewer)
        sensor = EventSensor(
            self.scenario, rng, self._through_air(roof, viewer, START_NS), START_NS
        )
        for start_ns in range(START_NS, self.end_ns, PACKET_NS):
            moved_px, parts = self._moved_px(start_ns, start_ns + PACKET_NS), []
            steps = int(np.clip(np.ceil(moved_px / STEP_PX), 1, 10))
            for step in range(1, steps + 1):
                stamp_ns = start_ns + PACKET_NS * step // steps // 1000 * 1000
                if moved_px:
                    viewer.aim(self.pose(stamp_ns), nearby=True)
                    roof = self._picture(viewer)
                parts.append(sensor.expose(self._through_air(roof, viewer, stamp_ns), stamp_ns))
            events = joined(parts)
            yield start_ns + PACKET_NS, side, EventPacket(events, *viewer.camera.size)

    def _moved_px(self, start_ns: int, end_ns: int) -> float:
        """About how far the middle of the roof moves across the picture."""
        ahead = np.array([self.scenario.range_m, 0, 0, 1])
        moved_m = np.linalg.norm((self.pose(end_ns) - self.pose(start_ns)) @ ahead)
        return float(moved_m * self.scenario.focal_px / self.scenario.range_m)
