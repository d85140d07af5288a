"""The service that switches the L515's laser."""

import time
from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import SetParametersAtomically
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.parameter import Parameter
from rclpy.task import Future
from std_srvs.srv import SetBool

from rock_perception.errors import InputError
from rock_perception.nodes.base import PerceptionNode
from rock_perception.nodes.inputs import Input

SERVICE = 'l515/set_laser'
DRIVER_SERVICE = '/camera/camera/set_parameters_atomically'
# No power setting makes the laser dark. The sensor stops only when none of its streams is wanted.
STREAMS = ('enable_depth', 'enable_infra', 'enable_confidence')
PATIENCE_S = 5.0  # for each step


class LaserSwitch:
    """The driver answers before it acts, so success is judged by the depth frames."""

    def __init__(self, node: PerceptionNode, depth: Input) -> None:
        self._node, self._depth = node, depth
        self._driver = node.create_client(SetParametersAtomically, DRIVER_SERVICE)
        self._next_poll: Future | None = None
        # In a group of its own, a request can wait while the node goes on.
        group = MutuallyExclusiveCallbackGroup()
        node.create_service(SetBool, SERVICE, self._serve, callback_group=group)
        node.polls.append(self._wake)

    async def _serve(self, request: Any, response: Any) -> Any:
        try:
            await self._ask_driver(request.data)
            await self._see_it_happen(request.data)
        except InputError as error:
            response.message = str(error)
            self._node.faults.note_error(error, SERVICE)
        else:
            response.success = True
            response.message = f'The laser is {"on" if request.data else "off"}.'
        return response

    async def _ask_driver(self, on: bool) -> None:
        name = self._node.resolve_service_name(DRIVER_SERVICE)
        absent = f'No driver offers {name}. Start realsense2_camera, or remap that service.'
        await self._until(self._driver.service_is_ready, absent)
        streams = STREAMS[:1] if on else STREAMS
        values = [Parameter(stream, value=on).to_parameter_msg() for stream in streams]
        answer = self._driver.call_async(SetParametersAtomically.Request(parameters=values))
        try:
            await self._until(answer.done, f'The driver does not answer on {name}. Restart it.')
        finally:
            self._driver.remove_pending_request(answer)
        result = answer.result().result
        if not result.successful:
            raise InputError(f'The driver refused to set {", ".join(streams)}: {result.reason}')

    async def _see_it_happen(self, on: bool) -> None:
        depth, frames, asked_s = self._depth, self._depth.messages.total, time.monotonic()
        if on:
            none = f'The driver agreed, but no depth came on {depth.name}. See its log.'
            await self._until(lambda: depth.messages.total > frames, none)
        else:
            quiet_s = min(self._node.config.live.timeout_s, PATIENCE_S / 2)
            await self._until(
                lambda: min(depth.silent_s, time.monotonic() - asked_s) > quiet_s,
                f'The driver agreed, but depth still comes on {depth.name}: the laser is on.',
            )

    async def _until(self, condition: Callable[[], bool], otherwise: str) -> None:
        deadline_s = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise InputError(otherwise)
            self._next_poll = Future()
            await self._next_poll

    def _wake(self) -> None:
        if self._next_poll and not self._next_poll.done():
            self._next_poll.set_result(None)
