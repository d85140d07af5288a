"""The left event stack, or a colour picture, in; what is rock, and what the rest is, out."""

import os
from functools import partial
from typing import Any

from rock_perception.inference.color import ColorSegmenter
from rock_perception.inference.mask_memory import MaskMemory
from rock_perception.inference.segmentation import Segmenter
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.depth_camera import NO_IMAGES
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.outputs import Outputs
from rock_perception.nodes.stacks import NO_STACKS, stack_of
from rock_perception.nodes.status import Level
from rock_perception.nodes.warm_up import rehearsal_stack, rehearse_memory
from rock_perception.nodes.worker import Worker
from rock_perception.recordings.conversions import frame_of, stamp_ns_of
from rock_perception.recordings.message_types import IMAGE
from rock_perception.recordings.outputs import COLOR_MASK, color_mask_output, segmentation_builders

COLOR_NICENESS = 10


class SegmentationNode(PerceptionNode):
    PARAMETERS = ('segmentation', 'live.max_lag_s')

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._segmenter, self._memory = Segmenter(self.config.segmentation), MaskMemory()
        self._segmenter(rehearsal_stack())
        rehearse_memory()
        self._outputs = Outputs(self, 'left/rock_mask', 'left/rock_probability', 'left/classes')
        worker = Worker(lambda: self.config.live.max_lag_s, self.faults, prompt=True)
        stacks = Input(
            self, ['left/event_stack'], [IMAGE],
            lambda image: worker.submit(partial(self._segment, image)),
            wanted=self._outputs.are_read,
        )  # fmt: skip
        self.closers.append(worker.close)
        self.checks |= {'left stack': partial(stacks.status, NO_STACKS), 'work': worker.status}
        self._offer_color_masks()

    def _offer_color_masks(self) -> None:
        """On a thread that gives way to the others, and takes only the newest picture."""
        self._color_segmenter = ColorSegmenter(self.config.segmentation.color_model)
        self._color_outputs = Outputs(self, COLOR_MASK)
        worker = Worker(lambda: 0.0, self.faults)
        worker.submit(partial(os.nice, COLOR_NICENESS))  # on Linux, for that thread alone
        pictures = Input(
            self, ['l515/color/image'], [IMAGE],
            lambda image: worker.submit(partial(self._segment_color, image)),
            depth=1, wanted=self._color_outputs.are_read,
        )  # fmt: skip
        self.closers.append(worker.close)
        self.checks['color'] = partial(pictures.status, NO_IMAGES, Level.WARN)

    def _segment_color(self, image: Any) -> None:
        self._color_segmenter.rock_threshold = self.config.segmentation.color_threshold
        self._color_outputs.send(COLOR_MASK, color_mask_output(self._color_segmenter, image).data)

    def _segment(self, image: Any) -> None:
        stack, stamp_ns = stack_of(image), stamp_ns_of(image)
        chances = self._memory.add(self._segmenter.chances(stack, stamp_ns), stack, stamp_ns)
        segmentation = chances.decided(self.config.segmentation.rock_threshold)
        self._outputs.publish(segmentation_builders(segmentation, stamp_ns, frame_of(image)))


NODE = SegmentationNode
