"""The left event stack in; what is rock, and what the rest is, out."""

from functools import partial
from typing import Any

from rock_perception.inference.segmentation import Segmenter
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.outputs import Outputs
from rock_perception.nodes.stacks import NO_STACKS, stack_of
from rock_perception.nodes.warm_up import rehearsal_stack
from rock_perception.nodes.worker import Worker
from rock_perception.recordings.conversions import frame_of, stamp_ns_of
from rock_perception.recordings.message_types import IMAGE
from rock_perception.recordings.outputs import segmentation_builders


class SegmentationNode(PerceptionNode):
    PARAMETERS = ('segmentation', 'live.max_lag_s')

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._segmenter = Segmenter(self.config.segmentation)
        self._segmenter(rehearsal_stack())
        self._outputs = Outputs(self, 'left/rock_mask', 'left/rock_probability', 'left/classes')
        worker = Worker(lambda: self.config.live.max_lag_s, self.faults)
        stacks = Input(
            self, ['left/event_stack'], [IMAGE],
            lambda image: worker.submit(partial(self._segment, image)),
            wanted=self._outputs.are_read,
        )  # fmt: skip
        self.closers.append(worker.close)
        self.checks |= {'left stack': partial(stacks.status, NO_STACKS), 'work': worker.status}

    def _segment(self, image: Any) -> None:
        self._segmenter.config = self.config.segmentation
        segmentation = self._segmenter(stack_of(image))
        self._outputs.publish(
            segmentation_builders(segmentation, stamp_ns_of(image), frame_of(image))
        )


NODE = SegmentationNode
