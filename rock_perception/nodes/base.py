"""What every node has: parameters, inputs that follow the graph, lazy outputs and diagnostics."""

from collections.abc import Callable
from typing import ClassVar

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from rock_perception.config import Config
from rock_perception.errors import InputError
from rock_perception.nodes.diagnostics import Diagnostics
from rock_perception.nodes.parameters import Parameters
from rock_perception.nodes.session import NAMESPACE
from rock_perception.nodes.status import Faults, Status

POLL_S = 0.05  # how soon a node notices a new reader, a new driver or a signal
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

    def spin_until(self, done: Callable[[], bool], *, report: bool = True) -> None:
        """Run, survive whatever a message does, and then leave the graph."""
        # Simulated time may stand still or go back, and the watching must go on.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(POLL_S, self._poll, clock=steady)
        if report:
            diagnostics = Diagnostics(self, self.config.frames.prefix)
            self.create_timer(REPORT_S, lambda: diagnostics.publish(self.statuses()), clock=steady)
        executor = SingleThreadedExecutor()
        executor.add_node(self)
        while not done():
            try:
                executor.spin_once()
            except Exception as error:
                self.faults.note_error(error)
                if not isinstance(error, InputError):  # it may be the diagnostics that fail
                    self.get_logger().error(f'Unexpected {error!r}', throttle_duration_sec=5)
        for close in self.closers:
            close()
        executor.shutdown()
        self.destroy_node()

    def _poll(self) -> None:
        for poll in self.polls:
            try:
                poll()
            except Exception as error:
                self.faults.note_error(error)
