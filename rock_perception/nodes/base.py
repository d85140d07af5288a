"""What every node has: parameters, inputs that follow the graph, lazy outputs and diagnostics."""

import gc
from collections.abc import Callable
from typing import Any, ClassVar

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from rock_perception.config import Config
from rock_perception.errors import InputError
from rock_perception.nodes.diagnostics import Diagnostics
from rock_perception.nodes.inbox import Chores, arrivals
from rock_perception.nodes.parameters import Parameters
from rock_perception.nodes.session import NAMESPACE
from rock_perception.nodes.status import Faults, Status

POLL_S = 0.1  # how soon a node notices a new reader, a new driver, a request or a signal
REPORT_S = 1.0


class PerceptionNode(Node):
    """A subclass warms its stage up, and only then makes its inputs."""

    PARAMETERS: ClassVar[tuple[str, ...]] = ()  # sections, or single keys

    def __init__(self, name: str) -> None:
        super().__init__(
            name, namespace=NAMESPACE, automatically_declare_parameters_from_overrides=True
        )
        self.parameters = Parameters(self, self.PARAMETERS)
        self.faults = Faults()
        self.checks: dict[str, Callable[[], Status]] = {'faults': self.faults.status}
        self.polls: list[Callable[[], object]] = []
        self.closers: list[Callable[[], object]] = []

    @property
    def config(self) -> Config:
        return self.parameters.config

    def statuses(self) -> dict[str, Status]:
        return {part: check() for part, check in self.checks.items()}

    def spin_until(
        self, done: Callable[[], bool], *, report: bool = True, nap_s: float = 0.0
    ) -> None:
        """Run, survive whatever a message does, and then leave the graph."""
        if report:
            # Simulated time may stand still or go back, and the reports must go on.
            steady = Clock(clock_type=ClockType.STEADY_TIME)
            diagnostics = Diagnostics(self, self.config.frames.prefix)
            self.create_timer(REPORT_S, lambda: diagnostics.publish(self.statuses()), clock=steady)
        chores = Chores()
        chores.add_node(self)
        gc.freeze()  # or each full collection would go through all the libraries, and cost a frame
        while not done():
            self._survive(self._listen, nap_s)
            for chore in *self.polls, chores.do_what_is_due:
                self._survive(chore)
        for close in self.closers:
            close()
        chores.shutdown()
        self.destroy_node()

    def _listen(self, nap_s: float) -> None:
        for take, message in arrivals(self, POLL_S, nap_s):
            self._survive(take, message)

    def _survive(self, action: Callable[..., object], *arguments: Any) -> None:
        try:
            action(*arguments)
        except Exception as error:
            self.faults.note_error(error)
            if not isinstance(error, InputError):  # it may be the diagnostics that fail
                self.get_logger().error(f'Unexpected {error!r}', throttle_duration_sec=5)
