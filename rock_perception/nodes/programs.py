"""The programs that `ros2 run` starts. Nothing heavy is imported until they can stop cleanly."""

import os
import signal
import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module

from rock_perception.errors import InputError
from rock_perception.tuning import calm_memory, forgo_thread_pools

NODES = (
    'event_accumulator', 'l515_bridge', 'reprojection', 'roof_map', 'segmentation',
    'stereo_disparity',
)  # fmt: skip

# Lost events cost the most, and a late mask or depth comes next. The rest can wait a little.
_NICENESS = {'event_accumulator': 0, 'segmentation': 2, 'stereo_disparity': 2}
_UNHURRIED_NICENESS, _UNHURRIED_NAP_S = 6, 0.05


def _on_stop(handler: Callable[..., object]) -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, handler)


def _run(name: str) -> None:
    # While it starts there is nothing to tidy, and an exception could be lost inside a compiler.
    _on_stop(lambda *_: os._exit(0))
    calm_memory()
    os.nice(_NICENESS.get(name, _UNHURRIED_NICENESS))
    forgo_thread_pools()
    from rock_perception.nodes.session import ros_session

    try:
        with ros_session(sys.argv):
            node = import_module(f'rock_perception.nodes.{name}').NODE(name)
            stops: list[int] = []
            _on_stop(lambda number, _: stops.append(number))
            node.spin_until(lambda: bool(stops), nap_s=0 if name in _NICENESS else _UNHURRIED_NAP_S)
    except InputError as error:
        sys.exit(f'{name}: {error}')
    _on_stop(signal.SIG_IGN)  # type: ignore[arg-type]  # launch repeats the terminal's Ctrl-C


def when_ready() -> None:
    """Run the command in the arguments once the nodes are listening, so that they miss nothing."""
    _on_stop(lambda *_: os._exit(0))
    from rock_perception.nodes.session import ros_session, wait_for_nodes

    try:
        with ros_session(sys.argv) as command:
            wait_for_nodes(NODES)
        os.execvp(command[0], command)
    except (InputError, OSError) as error:
        sys.exit(f'when_ready: {error}')


event_accumulator = partial(_run, 'event_accumulator')
l515_bridge = partial(_run, 'l515_bridge')
reprojection = partial(_run, 'reprojection')
roof_map = partial(_run, 'roof_map')
segmentation = partial(_run, 'segmentation')
stereo_disparity = partial(_run, 'stereo_disparity')


def example_planner() -> None:
    import_module('rock_perception.nodes.example_planner').main()
