"""`rock-perception simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from rock_perception.cli.progress import progress_bar

Textures = Annotated[
    Path | None,
    typer.Option(
        help='A folder of surface photos; steel ones have "steel" or "metal" in the name.'
    ),
]


def simulate(
    out: Annotated[Path, typer.Option(help='A new folder for the recording and its truth.')],
    scenario: Annotated[
        Path | None,
        typer.Option(help='A YAML file that describes the roof, the rig and the conditions.'),
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help='Decides all finer detail.')] = None,
    duration: Annotated[float | None, typer.Option(min=0.1, max=3600, help='In seconds.')] = None,
    random: Annotated[
        bool, typer.Option('--random', help='Let the seed decide what the scenario leaves out.')
    ] = False,
    textures: Textures = None,
    overwrite: Annotated[
        bool, typer.Option('--overwrite', help='Replace an earlier recording in that folder.')
    ] = False,
) -> None:
    """Write a simulated recording, as the drivers would send it, and its truth."""
    from rock_perception.output_folder import output_folder
    from rock_perception.simulation.photos import load_photos
    from rock_perception.simulation.recording import write_recording
    from rock_perception.simulation.scenario import Scenario, random_scenario
    from rock_perception.simulation.world import World
    from rock_perception.yaml_files import checked, load_yaml_model

    stated = load_yaml_model(scenario, Scenario).model_dump(exclude_unset=True) if scenario else {}
    stated |= {k: v for k, v in (('seed', seed), ('duration_s', duration)) if v is not None}
    rest = random_scenario(stated.get('seed', 0)).model_dump() if random else {}
    chosen = checked(rest | stated, Scenario, 'The scenario')
    inputs = [path for path in (scenario, textures) if path]
    with (
        output_folder(out, 'simulate', overwrite, inputs) as folder,
        progress_bar('Simulating') as progress,
    ):
        write_recording(World(chosen, load_photos(textures)), folder, progress)
    typer.echo(f'Recording: {typer.format_filename(out / "bag")}')
