"""`rock-perception demo`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.options import OverwriteOption
from rock_perception.cli.progress import progress_bar


def demo(
    out: Annotated[Path, typer.Option(help='A new folder for the recording and the results.')],
    duration: Annotated[float, typer.Option(min=0.5, max=60, help='In seconds.')] = 2.0,
    overwrite: OverwriteOption = False,
) -> None:
    """Simulate a short recording, process it, and score the results against the truth."""
    from rock_perception.evaluation.simulated import score_results
    from rock_perception.output_folder import check_replaceable, output_folder
    from rock_perception.replay import process_recording
    from rock_perception.simulation.recording import write_recording
    from rock_perception.simulation.scenario import DEMO
    from rock_perception.simulation.world import World

    recording, results = out / 'recording', out / 'results'
    check_replaceable(results.resolve(), 'demo', overwrite)  # before the recording is replaced
    with (
        output_folder(recording, 'demo', overwrite) as folder,
        progress_bar('Simulating') as progress,
    ):
        world = World(DEMO.model_copy(update={'duration_s': duration}))
        write_recording(world, folder, progress)
    with progress_bar('Processing') as progress:
        score = partial(score_results, world, recording / 'truth')
        summary = process_recording(
            recording / 'bag',
            results,
            overwrite=overwrite,
            progress=progress,
            score=score,
            command='demo',
        )
    typer.echo('On a simulated roof that the networks were not trained on:')
    for row in summary.scores:
        typer.echo(f'  {row.name:<24}{row.value:>8}')
    typer.echo(f'  {"Drill sites":<24}{summary.roof.sites:>8}')
    typer.echo(f'Report: {typer.format_filename((results / "report.html").resolve())}')
