"""`rock-perception play`."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.options import DurationOption, RecordingArgument, RightOption, StartOption
from rock_perception.errors import InputError


def play(
    recording: RecordingArgument,
    rate: Annotated[float, typer.Option(help="The speed; 1 is the recording's own.")] = 1.0,
    loop: Annotated[bool, typer.Option('--loop', help='Play it again and again.')] = False,
    start: StartOption = 0.0,
    duration: DurationOption = None,
    right: RightOption = None,
    namespace: Annotated[str, typer.Option(help='As given to the launch file.')] = '',
    # Text, since a launch file's unused argument is empty, which as a path means this folder.
    config: Annotated[str, typer.Option(metavar='PATH', help='A YAML file of parameters.')] = '',
) -> None:
    """Publish a recording of any kind on the topics that the nodes listen to."""
    from rock_perception.config import Config, load_config
    from rock_perception.recordings.opening import open_recording
    from rock_perception.recordings.selection import Selection

    if not rate > 0:
        raise InputError(f'--rate is {rate:g}. Give more than 0.')
    if not find_spec('rclpy'):
        raise InputError('`play` needs ROS 2: source its setup.bash. `process` needs none.')
    from rock_perception.nodes.player import play_recording

    settings = load_config(Path(config).expanduser()) if config else Config()
    with open_recording(recording, settings.topics, Selection(start, duration, right)) as source:
        play_recording(source, namespace, rate, loop, lambda text: typer.echo(text, err=True))
