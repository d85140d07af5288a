"""Named frames, and the way from one to another."""

from dataclasses import dataclass

import numpy as np


def rigid_motion(rotation: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """As a 4x4 matrix."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, shift
    return matrix


def moved(points: np.ndarray, target_from_source: np.ndarray) -> np.ndarray:
    """(..., 3) points of the source frame, in the target frame."""
    return points @ target_from_source[:3, :3].T + target_from_source[:3, 3]


@dataclass(frozen=True, eq=False)
class Link:
    """One edge of a TF tree."""

    parent: str
    child: str
    parent_from_child: np.ndarray  # 4x4


class FrameTree:
    """The latest link to each frame's one parent, as TF keeps them."""

    def __init__(self) -> None:
        self.links: dict[str, Link] = {}

    def add(self, link: Link) -> None:
        self.links[link.child] = link

    def lookup(self, target: str, source: str) -> np.ndarray | None:
        """The 4x4 `target_from_source`, or None where no chain joins the two."""
        above_target = self._ancestors(target)
        for frame, frame_from_source in self._ancestors(source).items():
            if frame in above_target:
                return np.linalg.inv(above_target[frame]) @ frame_from_source
        return None

    def _ancestors(self, start: str) -> dict[str, np.ndarray]:
        frames_from_start, frame = {start: np.eye(4)}, start
        while (link := self.links.get(frame)) and link.parent not in frames_from_start:
            frames_from_start[link.parent] = link.parent_from_child @ frames_from_start[frame]
            frame = link.parent
        return frames_from_start
