"""Both event stacks of one tick in; depth, disparity and points out."""

import math
from functools import partial
from typing import Any

from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES
from rock_perception.inference.depth_memory import DepthMemory
from rock_perception.inference.stereo import StereoMatcher
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.inputs import Input
from rock_perception.nodes.outputs import Outputs
from rock_perception.nodes.pairing import Pairing
from rock_perception.nodes.stacks import NO_STACKS, kept_camera_of, stack_of
from rock_perception.nodes.warm_up import BASELINE_M, DAVIS, rehearsal_stack, rehearse_memory
from rock_perception.nodes.worker import Worker
from rock_perception.recordings.conversions import frame_of, stamp_ns_of
from rock_perception.recordings.message_types import CAMERA_INFO, IMAGE
from rock_perception.recordings.outputs import depth_builders

# The views share one lens, so the right one's CameraInfo says everything, baseline included.
INPUTS = {'left/event_stack': IMAGE, 'right/event_stack': IMAGE, 'right/camera_info': CAMERA_INFO}


class StereoDisparityNode(PerceptionNode):
    PARAMETERS = ('stereo', 'live.max_lag_s')

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._matcher, self._memory = StereoMatcher(self.config.stereo), DepthMemory()
        self._matcher(rehearsal_stack(), rehearsal_stack(), DAVIS.fx, BASELINE_M)
        rehearse_memory()
        self._outputs = Outputs(self, 'left/depth', 'left/depth_sigma', 'disparity', 'points')
        worker = Worker(lambda: self.config.live.max_lag_s, self.faults, prompt=True)
        pairing = Pairing(
            self, list(INPUTS), lambda *tick: worker.submit(partial(self._match, *tick))
        )
        inputs = {
            topic: Input(
                self, [topic], [msgtype], partial(pairing.add, topic), wanted=self._outputs.are_read
            )
            for topic, msgtype in INPUTS.items()
        }
        self.closers.append(worker.close)
        for side in SIDES:
            self.checks[f'{side} stack'] = partial(inputs[f'{side}/event_stack'].status, NO_STACKS)
        self.checks |= {'pairing': partial(pairing.status, NO_STACKS), 'work': worker.status}

    def _match(self, left: Any, right: Any, info: Any) -> None:
        if not (info.p[0] > 0 and 0 < -info.p[3] < math.inf):
            raise InputError(f'There is no depth without a calibrated stereo pair. {NO_STACKS}')
        camera, baseline_m = kept_camera_of(info), float(-info.p[3] / info.p[0])
        if {(image.width, image.height) for image in (left, right)} != {camera.size}:
            raise InputError('The event stacks are not of the size that their CameraInfo gives.')
        self._matcher.config = self.config.stereo
        left_stack, stamp_ns = stack_of(left), stamp_ns_of(left)
        depth = self._matcher(left_stack, stack_of(right, 'right'), camera.fx, baseline_m)
        depth = self._memory.add(depth, left_stack, stamp_ns)
        self._outputs.publish(depth_builders(depth, camera, stamp_ns, frame_of(left)))


NODE = StereoDisparityNode
