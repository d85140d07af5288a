"""The first stage: packets from two cameras in, rectified event stacks out, 30 times a second."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import cv2
import numpy as np

from rock_perception.config import EventsConfig
from rock_perception.events.checks import Checks
from rock_perception.events.filters import EventFilter, WindowHealth
from rock_perception.events.monitor import RigMonitor
from rock_perception.events.packet import EventPacket, Side
from rock_perception.events.stack import CHANNELS, EventMemory, event_image
from rock_perception.events.sync import LEAST_OFFSET_NS
from rock_perception.events.windows import Share, StereoWindows, Window, tick_stamp_ns
from rock_perception.geometry.rectification import Rectification, RectifiedView


@dataclass(frozen=True)
class EventView:
    """One camera at one tick."""

    change: np.ndarray  # the window's own signed events, slice by slice
    stack: np.ndarray  # all zero unless the camera is live
    health: WindowHealth

    @cached_property
    def image(self) -> np.ndarray:
        return event_image(self.change)


@dataclass(frozen=True)
class EventFrame:
    stamp_ns: int
    left: EventView
    right: EventView | None
    rectification: Rectification | None  # None where the images are as the sensors gave them
    right_offset_ns: int = 0  # how far the right camera's clock was taken to be ahead
    checks: Checks = field(default_factory=Checks)

    @cached_property
    def trusted_right_stack(self) -> np.ndarray | None:
        """Blank while depth is withheld, so that whoever matches it finds nothing."""
        if self.right is None:
            return None
        return np.zeros_like(self.right.stack) if self.checks.withheld else self.right.stack


class _Eye:
    """One camera's filter, rectification and memory."""

    def __init__(self, side: Side, size: tuple[int, int], view: RectifiedView | None) -> None:
        self.size, self.view = size, view
        self.filter = EventFilter(*size)
        self.memory = EventMemory(*(view.camera.size if view else size), follows=side == 'left')
        self.remembered_ticks = 0

    def forget(self) -> None:
        self.memory.forget()
        self.remembered_ticks = 0

    def see(self, share: Share, config: EventsConfig) -> EventView:
        change, health = self.filter(share, config)
        if self.view:
            change = _rectified(change, self.view)
        if not health.live:
            # The rig may move on unseen, so a silent camera's memory is not the present.
            self.forget()
            return EventView(change, np.zeros((CHANNELS, *change.shape[1:]), np.int8), health)
        self.remembered_ticks += 1
        return EventView(change, self.memory.add(change), health)


def _rectified(change: np.ndarray, view: RectifiedView) -> np.ndarray:
    rectified = np.empty((len(change), view.camera.height, view.camera.width), np.float32)
    for source, result in zip(change, rectified, strict=True):
        cv2.remap(source, view.sensor_pixels, None, cv2.INTER_LINEAR, result)
    return rectified


class EventAccumulator:
    """Set `rectification` whenever calibration arrives, and `config` whenever it changes."""

    def __init__(
        self, config: EventsConfig, rectification: Rectification | None = None,
        monitor: RigMonitor | None = None,
    ) -> None:  # fmt: skip
        self.windows = StereoWindows(config)
        self.rectification = rectification
        self._eyes: dict[Side, _Eye] = {}
        self.monitor = monitor or RigMonitor()
        self._last_tick: int | None = None
        self._follow_offset()

    @property
    def config(self) -> EventsConfig:
        return self.windows.config

    @config.setter
    def config(self, config: EventsConfig) -> None:
        self.windows.config = config

    @property
    def right_offset_ns(self) -> int:
        """How far the right camera's clock is ahead. It is found from the events, and corrected."""
        return self.monitor.sync.offset_ns

    @right_offset_ns.setter
    def right_offset_ns(self, offset_ns: int) -> None:
        self.monitor.sync.offset_ns = offset_ns
        self._follow_offset()

    def add(self, side: Side, packet: EventPacket) -> Iterator[EventFrame]:
        windows = self.windows.add(side, packet)
        self.monitor.sync.add(side, packet)
        return map(self._frame, windows)

    def flush(self) -> Iterator[EventFrame]:
        return map(self._frame, self.windows.flush())

    def _frame(self, window: Window) -> EventFrame:
        if window.tick - 1 != self._last_tick:
            self._eyes.clear()
        self._last_tick = window.tick
        rectification = self._fitting_rectification(window)
        left_view = rectification.left if rectification else None
        right_view = rectification.right if rectification else None
        left = self._see('left', window.left, left_view)
        right, right_is_new = None, 'right' not in self._eyes
        if window.right is None:
            self._eyes.pop('right', None)
        else:
            right = self._see('right', window.right, right_view)
        pasts = {eye.remembered_ticks for eye in self._eyes.values()}
        if right and left.health.live and right.health.live and len(pasts) > 1:
            # Stacks match only if they remember the same past, so both start again together.
            for eye in self._eyes.values():
                eye.forget()
            if right_is_new:  # and so do the filters, or the views would be up to a pixel apart
                self._eyes.clear()
            right = replace(right, stack=np.zeros_like(right.stack))
        stamp_ns = tick_stamp_ns(window.tick)
        offset_ns = self.windows.right_offset_ns
        checks = self.monitor.tick(
            window.tick, left.stack, right.stack if right else None, rectification, self.config
        )
        self._follow_offset()
        return EventFrame(stamp_ns, left, right, rectification, offset_ns, checks)

    def _follow_offset(self) -> None:
        if abs(self.right_offset_ns - self.windows.right_offset_ns) > LEAST_OFFSET_NS:
            self._eyes.clear()
        self.windows.right_offset_ns = self.right_offset_ns

    def _see(self, side: Side, share: Share, view: RectifiedView | None) -> EventView:
        eye = self._eyes.get(side)
        if eye is None or eye.size != share.size or eye.view is not view:
            eye = self._eyes[side] = _Eye(side, share.size, view)
        return eye.see(share, self.config)

    def _fitting_rectification(self, window: Window) -> Rectification | None:
        """A calibration for another sensor size would give wrong geometry, so it is not used."""
        rectification = self.rectification
        if rectification is None:
            return None
        pairs = (rectification.left, window.left), (rectification.right, window.right)
        fits = all(view.sensor.size == share.size for view, share in pairs if view and share)
        return rectification if fits else None
