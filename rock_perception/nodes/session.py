"""Joining and leaving the ROS graph."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from rock_perception.errors import InputError
from rock_perception.nodes.transport import use_roomy_transport

NAMESPACE = 'rock_perception'
DIAGNOSTICS_TOPIC = '/diagnostics'
LONGEST_START_S = 180.0  # a node's first start compiles its kernels


@contextmanager
def ros_session(argv: list[str]) -> Iterator[list[str]]:
    """Gives the arguments that are not ROS's own."""
    use_roomy_transport()
    try:
        # rclpy's signal handlers would end the context in the middle of a publish.
        rclpy.init(args=argv, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        raise InputError(f'ROS refuses these arguments or settings: {error}') from error
    try:
        yield remove_ros_args(argv)[1:]
    finally:
        rclpy.try_shutdown()


def wait_for_nodes(names: Collection[str]) -> None:
    """A node offers its diagnostics last, when it has warmed up and subscribed."""
    node = rclpy.create_node('when_ready', namespace=NAMESPACE)
    missing, deadline_s = set(names), time.monotonic() + LONGEST_START_S
    while missing and time.monotonic() < deadline_s:
        time.sleep(0.1)
        offers = node.get_publishers_info_by_topic(DIAGNOSTICS_TOPIC)
        missing -= {o.node_name for o in offers if o.node_namespace == node.get_namespace()}
    node.destroy_node()
    if missing:
        raise InputError(f'{", ".join(sorted(missing))} did not start. See the errors above.')
