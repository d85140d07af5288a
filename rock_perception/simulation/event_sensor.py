"""An event camera's pixels: thresholds that differ, lag, a dead time, noise and hot pixels."""

from typing import Any

import numba
import numpy as np

from rock_perception.events.packet import EVENT
from rock_perception.simulation.scenario import Scenario, log_uniform

FLICKER_STEP_NS = 1_000_000
DARK = 0.03  # the dark current, against the roof's mean brightness


def log_brightness(image: np.ndarray) -> np.ndarray:
    return np.log(image + np.float32(DARK))


class EventSensor:
    def __init__(
        self, scenario: Scenario, rng: np.random.Generator, image: np.ndarray, stamp_ns: int
    ) -> None:
        self._scenario, self._rng, self._stamp_ns = scenario, rng, stamp_ns
        self._width, pixels = image.shape[1], image.size
        (own, apart), unlike = rng.standard_normal((2, pixels)), scenario.unlikeness
        lean = rng.normal(0, 0.75 * unlike) + rng.uniform(0, 0.8) * apart * scenario.mismatch
        gain = scenario.threshold * np.exp(rng.normal(0, unlike) + scenario.mismatch * own)
        self._thresholds = (gain * np.exp([-lean, lean])).astype(np.float32)  # off, on
        self._light = log_brightness(image).ravel()
        self._voltage = self._light.copy()
        self._reference = self._light + np.float32(gain * rng.uniform(-0.5, 0.5, pixels))
        self._ready_ns = np.zeros(pixels, np.int64)
        self._dead_ns = int(log_uniform(rng, 20e3, 800e3))
        self._noise_on_share = rng.uniform(0.45, 0.75)
        self._noisiness = np.cumsum(rng.lognormal(0, rng.uniform(0, 0.8), pixels))
        self._hot = rng.integers(pixels, size=scenario.hot_pixels)
        self._hot_hz = 20 * 100 ** rng.random(scenario.hot_pixels)
        self._hot_on_share = rng.choice([0, 0.5, 1, 1], scenario.hot_pixels)

    def expose(self, image: np.ndarray, until_ns: int) -> np.ndarray:
        """The events, in time order, as the picture changes steadily into `image`."""
        scenario, start_ns = self._scenario, self._stamp_ns
        steps = -(-(until_ns - start_ns) // FLICKER_STEP_NS) if scenario.flicker else 1
        times_ns = start_ns + (until_ns - start_ns) * np.arange(steps + 1) // steps
        lamp = scenario.flicker * np.sin(
            2 * np.pi * scenario.flicker_hz * (times_ns % 10**12) / 1e9
        )
        light = log_brightness(image).ravel()
        # A dark pixel has less current to charge itself with, so it follows more slowly.
        lag_ns = np.float32(1e6 * scenario.lag_ms + 1) / np.clip(image.ravel(), 0.25, 3)
        follow = 1 / (1 + lag_ns * np.float32(steps / (until_ns - start_ns)))
        signal = _fire(
            self._light, light, np.float32(lamp), times_ns, follow, self._thresholds,
            self._dead_ns, self._voltage, self._reference, self._ready_ns,
        )  # fmt: skip
        self._light, self._stamp_ns = light, until_ns
        return self._as_events(
            np.sort(np.concatenate([signal, self._noise(start_ns, until_ns)])), start_ns
        )

    def _noise(self, start_ns: int, end_ns: int) -> np.ndarray:
        rng, span_s = self._rng, (end_ns - start_ns) / 1e9
        count = rng.poisson(self._scenario.noise_hz * span_s * len(self._light))
        background = np.searchsorted(self._noisiness, rng.random(count) * self._noisiness[-1])
        bursts = rng.poisson(self._hot_hz * span_s)
        pixels = np.concatenate([background, self._hot.repeat(bursts)])
        on_share = np.concatenate(
            [np.full(count, self._noise_on_share), self._hot_on_share.repeat(bursts)]
        )
        on = rng.random(len(pixels)) < on_share
        return _pack(rng.integers(end_ns - start_ns, size=len(pixels)), pixels, on)

    def _as_events(self, packed: np.ndarray, start_ns: int) -> np.ndarray:
        events = np.zeros(len(packed), EVENT)
        events['stamp_ns'] = start_ns + (packed >> 32) // 1000 * 1000  # a DAVIS counts microseconds
        events['y'], events['x'] = np.divmod(packed.astype(np.uint32) >> 1, np.uint32(self._width))
        events['on'] = packed & 1
        return events


@numba.njit(cache=True, nogil=True)
def _pack(since_ns: Any, pixel: Any, on: Any) -> Any:
    """An event, or arrays of them, as integers that sort by time."""
    return since_ns << 32 | pixel << 1 | on


@numba.njit(cache=True, nogil=True, fastmath=True, error_model='numpy')
def _fire(
    before: np.ndarray, after: np.ndarray, lamp: np.ndarray, times_ns: np.ndarray,
    follow: np.ndarray, thresholds: np.ndarray, dead_ns: int,
    voltage: np.ndarray, reference: np.ndarray, ready_ns: np.ndarray,
) -> np.ndarray:  # fmt: skip
    packed = [np.int64(0) for _ in range(0)]
    for step in range(1, len(times_ns)):
        progress = np.float32(step / (len(times_ns) - 1))
        start_ns, span_ns = times_ns[step - 1], times_ns[step] - times_ns[step - 1]
        for pixel in range(len(voltage)):
            old = voltage[pixel]
            light = before[pixel] + progress * (after[pixel] - before[pixel]) + lamp[step]
            new = voltage[pixel] = old + follow[pixel] * (light - old)
            while not -thresholds[0, pixel] < new - reference[pixel] < thresholds[1, pixel]:
                on = new > reference[pixel]
                reference[pixel] += thresholds[1, pixel] if on else -thresholds[0, pixel]
                crossing = (reference[pixel] - old) / (new - old) if new != old else 0.0
                stamp_ns = start_ns + int(span_ns * min(max(crossing, 0), 0.999))
                if stamp_ns >= ready_ns[pixel]:
                    ready_ns[pixel] = stamp_ns + dead_ns
                    packed.append(_pack(stamp_ns - times_ns[0], pixel, on))
    return np.array(packed)
