"""The commands, and how their errors reach the user."""

import signal
import sys

import typer

from rock_perception.cli.adapt import adapt
from rock_perception.cli.calibrate import calibrate
from rock_perception.cli.dataset import dataset
from rock_perception.cli.demo import demo
from rock_perception.cli.doctor import doctor
from rock_perception.cli.evaluate import evaluate
from rock_perception.cli.export import export
from rock_perception.cli.extract import extract
from rock_perception.cli.info import info
from rock_perception.cli.label import label
from rock_perception.cli.play import play
from rock_perception.cli.process import process
from rock_perception.cli.simulate import simulate
from rock_perception.cli.target import target
from rock_perception.cli.train import train
from rock_perception.errors import InputError
from rock_perception.files import explained
from rock_perception.tuning import calm_memory

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (
    process, info, play, extract, demo, doctor, target, calibrate, export,
    simulate, dataset, label, train, adapt, evaluate,
):  # fmt: skip
    app.command()(command)


@app.callback()
def rock_perception() -> None:
    """Rock masks, roof depth and drill sites from a roof bolter's event cameras."""


def main() -> None:
    calm_memory()
    # As an exception, a request to stop lets each command remove its unfinished output.
    for request in signal.SIGTERM, getattr(signal, 'SIGHUP', signal.SIGTERM):  # none on Windows
        if signal.getsignal(request) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(request, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name='rock-perception')
    except InputError as error:
        sys.exit(f'Error: {error}')
    except OSError as error:
        sys.exit(f'Error: {explained(error)}')
    except MemoryError:
        sys.exit('Error: There is not enough memory. Close other programs, or use smaller input.')
