"""Samples from the simulator, one plain .npz file for each scene."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.errors import InputError
from rock_perception.events.accumulator import EventAccumulator, EventFrame
from rock_perception.events.packet import SIDES
from rock_perception.events.stack import PICTURE_CHANNELS, STACK_LAYOUT
from rock_perception.learning.samples import (
    JUST_VISIBLE,
    ColorSample,
    EventSample,
    LazySample,
    Sample,
)
from rock_perception.simulation.photos import Photos
from rock_perception.simulation.scenario import random_room, random_scenario
from rock_perception.simulation.world import START_NS, World

SAMPLE_FORMAT = f'1 {STACK_LAYOUT}'
# A small sensor sees as much variety as a large one, in less time.
SENSOR = {'width': 240, 'height': 176}
PICTURE_COLUMNS = 360
SAMPLES_PER_SCENE = {'color': 1, 'segmentation': 5, 'stereo': 5}
ROOM_EVERY = {'segmentation': 14, 'stereo': 3}
EDGE_PX = 7
SIGNAL_SPANS_NS = (100_000_000, 250_000_000)


class SimulatedScenes:
    """Scene n is `random_scenario(n)`, or now and then a room, as this task sees it."""

    def __init__(self, folder: Path, task: str, photos: Photos) -> None:
        self.folder, self.task, self.photos = folder, task, photos

    def write(self, seeds: range, workers: int, progress: Callable[[float], object]) -> None:
        """Simulate those scenes that the folder lacks."""
        with ThreadPoolExecutor(workers) as pool:
            for done, _ in enumerate(pool.map(self._write, seeds), 1):
                progress(done / len(seeds))

    def samples(self, seeds: range) -> list[LazySample]:
        places = range(SAMPLES_PER_SCENE[self.task])
        return [partial(self._read, seed, place) for seed in seeds for place in places]

    def _path(self, seed: int) -> Path:
        return self.folder / f'scene_{seed:07d}.npz'

    def _write(self, seed: int) -> None:
        path = self._path(seed)
        if path.exists():
            return
        samples = [vars(sample) for sample in _scene_samples(seed, self.task, self.photos)]
        arrays = {k: [s[k] for s in samples] for k, v in samples[0].items() if np.ndim(v)}
        self.folder.mkdir(parents=True, exist_ok=True)
        with path.with_suffix('.part').open('wb') as file:
            np.savez(file, format=SAMPLE_FORMAT, **arrays)  # type: ignore[arg-type]
        path.with_suffix('.part').replace(path)

    def _read(self, seed: int, place: int) -> Sample:
        with np.load(self._path(seed), allow_pickle=False) as file:
            if str(file.get('format')) != SAMPLE_FORMAT:
                raise InputError(f'{self._path(seed)} is in another format. Use a new folder.')
            arrays = {name: file[name][place].copy() for name in file if name != 'format'}
        return ColorSample(**arrays) if self.task == 'color' else EventSample(**arrays)


def _scene_samples(seed: int, task: str, photos: Photos) -> Iterator[Sample]:
    rng = np.random.default_rng([seed, 7])
    is_room = task in ROOM_EVERY and (seed + 1) % ROOM_EVERY[task] == 0
    scenario = (random_room if is_room else random_scenario)(seed).model_copy(update=SENSOR)
    if task == 'color':
        # The roof is drawn as finely as the event cameras see, which must suit the L515 too.
        still = {'focal_px': 360.0, 'duration_s': 0.1}
        world = World(scenario.model_copy(update=still), photos)
        picture, surface = world.color_image(START_NS), world.color_truth(START_NS)
        left = rng.integers(surface.shape[1] - PICTURE_COLUMNS)
        yield ColorSample(
            *(image[:, left : left + PICTURE_COLUMNS] for image in (picture, surface))
        )
    else:
        world = World(scenario.model_copy(update={'duration_s': rng.uniform(0.5, 1.2)}), photos)
        yield from _event_samples(world, task, rng)


def _event_samples(world: World, task: str, rng: np.random.Generator) -> Iterator[EventSample]:
    accumulator = EventAccumulator(EventsConfig(), world.rectification)
    frames: list[EventFrame] = []
    for _, side, packet in world.packets(SIDES if task == 'stereo' else ('left',)):
        frames += accumulator.add(side, packet)
    frames += accumulator.flush()
    for index in np.linspace(rng.uniform(1, 9), len(frames) - 2, SAMPLES_PER_SCENE[task]):
        frame, pair = frames[round(index)], world.rectification
        truth = world.truth(frame.stamp_ns)
        signal = _signal(world, frame.stamp_ns) * (truth.surface > 0)
        labelled = frame.left.stack[:PICTURE_CHANNELS], truth.surface, signal
        if frame.right is None:
            yield EventSample(*labelled)
        else:
            right = frame.right.stack[:PICTURE_CHANNELS]
            disparity_px = np.float32(pair.left.camera.fx * pair.baseline_m) / truth.depth_m
            if world.scenario.mine == 'room':
                # The events of an edge tell the depth of the thing, not of the plain wall.
                disparity_px = cv2.dilate(disparity_px, np.ones((EDGE_PX, EDGE_PX), np.uint8))
            yield EventSample(*labelled, right, disparity_px, truth.seen_by_both)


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
