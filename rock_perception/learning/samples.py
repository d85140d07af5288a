"""Training samples from the simulator, one plain .npz file for each scene."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.errors import InputError
from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.packet import SIDES
from rock_perception.events.stack import STACK_LAYOUT
from rock_perception.simulation.photos import Photos
from rock_perception.simulation.scenario import random_scenario
from rock_perception.simulation.world import START_NS, World

SAMPLE_FORMAT = f'1 {STACK_LAYOUT}'
# A small sensor sees as much variety as a large one, in less time.
SENSOR = {'width': 240, 'height': 176}
SAMPLES_PER_SCENE = 5
SIGNAL_SPANS_NS = (100_000_000, 250_000_000)
JUST_VISIBLE = 32  # the value of `signal` where motion can just be told from noise


@dataclass(frozen=True)
class Sample:
    left: np.ndarray  # event stack
    surface: np.ndarray
    signal: np.ndarray  # uint8: how much the picture of the roof really changed
    right: np.ndarray | None = None
    disparity_px: np.ndarray | None = None
    seen_by_both: np.ndarray | None = None


def scene_path(folder: Path, seed: int) -> Path:
    return folder / f'scene_{seed:07d}.npz'


def simulate_scenes(
    folder: Path, stereo_by_seed: dict[int, bool], photos: Photos, workers: int
) -> Iterator[int]:
    """Write each scene that the folder lacks, and yield its seed once it is there."""

    def write(seed: int) -> int:
        path = scene_path(folder, seed)
        if not path.exists():
            samples = [vars(s) for s in _scene_samples(seed, stereo_by_seed[seed], photos)]
            arrays = {k: [s[k] for s in samples] for k, v in samples[0].items() if v is not None}
            with path.with_suffix('.part').open('wb') as file:
                np.savez(file, format=SAMPLE_FORMAT, **arrays)  # type: ignore[arg-type]
            path.with_suffix('.part').replace(path)
        return seed

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(write, stereo_by_seed)


def load_scene(path: Path) -> list[Sample]:
    with np.load(path, allow_pickle=False) as file:
        arrays = dict(file)
    if str(arrays.pop('format', '')) != SAMPLE_FORMAT:
        raise InputError(f'{path} is in another format. Train into a new folder.')
    return [Sample(**{k: v[i] for k, v in arrays.items()}) for i in range(len(arrays['left']))]


def _scene_samples(seed: int, stereo: bool, photos: Photos) -> Iterator[Sample]:
    rng = np.random.default_rng([seed, 7])
    changes = {**SENSOR, 'duration_s': rng.uniform(0.5, 1.2)}
    world = World(random_scenario(seed).model_copy(update=changes), photos)
    accumulator = EventAccumulator(EventsConfig(), world.rectification)
    frames: list[EventFrame] = []
    for _, side, packet in world.packets(SIDES if stereo else ('left',)):
        frames += accumulator.add(side, packet)
    for index in np.linspace(rng.uniform(1, 9), len(frames) - 1, SAMPLES_PER_SCENE):
        frame, pair = frames[round(index)], world.rectification
        truth = world.truth(frame.stamp_ns)
        labelled = (
            frame.left.stack,
            truth.surface,
            _signal(world, frame.stamp_ns) * (truth.surface > 0),
        )
        if frame.right is None:
            yield Sample(*labelled)
        else:
            disparity_px = np.float32(pair.left.camera.fx * pair.baseline_m) / truth.depth_m
            yield Sample(*labelled, frame.right.stack, disparity_px, truth.seen_by_both)


def _signal(world: World, stamp_ns: int) -> np.ndarray:
    """The recent change around each pixel that came from motion, not dust, noise or flicker."""
    now, power = world.roof_brightness(stamp_ns), np.float32(0)
    for span_ns in SIGNAL_SPANS_NS:
        change = now - world.roof_brightness(max(stamp_ns - span_ns, START_NS))
        power = np.maximum(
            power, cv2.GaussianBlur((change - cv2.blur(change, (25, 25))) ** 2, (0, 0), 8)
        )
    events = np.sqrt(power) / world.scenario.threshold
    needed = 0.15 + 0.05 * np.sqrt(world.scenario.noise_hz)
    return np.minimum(JUST_VISIBLE * events / needed, 255).astype(np.uint8)
