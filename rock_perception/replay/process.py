"""A recording in; a bag of results, the roof, its drill sites and a report out."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from rock_perception.config import Config
from rock_perception.geometry.rig import Rig
from rock_perception.output_folder import output_folder
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.opening import open_recording
from rock_perception.recordings.outputs import NAMESPACE, TOPIC_TYPES, Output, chosen_topics
from rock_perception.recordings.recording import Recording
from rock_perception.recordings.selection import WHOLE, Selection
from rock_perception.replay.ordered_pool import run_in_order
from rock_perception.replay.player import Player
from rock_perception.report.page import write_report
from rock_perception.report.plan import plan_of
from rock_perception.report.summary import Score, Summary


def process_recording(
    recording: Path,
    out: Path,
    *,
    config: Config | None = None,
    rig: Rig | None = None,
    topics: Iterable[str] = (),
    selection: Selection = WHOLE,
    overwrite: bool = False,
    progress: Callable[[float], object] | None = None,
    score: Callable[[Path], Sequence[Score]] | None = None,
    command: str = 'process',
) -> Summary:
    """Write `bag`, `summary.json`, `report.html`, `roof.ply` and `drill_sites.csv` into `out`.

    `topics` are written as well as the default ones. `progress` is told the share that is done.
    `score` is given the finished bag, and its figures go into the summary and the report.
    `overwrite` replaces only results that were written under the same `command`.
    """
    config, wanted, started_s = config or Config(), chosen_topics(topics), time.perf_counter()
    with (
        open_recording(recording, config.topics, selection) as source,
        output_folder(out, command, overwrite, [recording]) as folder,
    ):
        player = _play(source, folder / 'bag', config, rig, wanted, progress)
        summary = player.summary(recording, time.perf_counter() - started_s)
        summary.start_s = selection.start_s
        summary.scores = list(score(folder / 'bag')) if score else []
        (folder / 'summary.json').write_text(summary.model_dump_json(indent=2), 'utf-8')
        write_report(folder / 'report.html', summary, player.log, plan_of(player.roof.mapper))
        player.roof.write(folder)
    return summary


def _play(
    source: Recording, path: Path, config: Config, rig: Rig | None, topics: Collection[str],
    progress: Callable[[float], object] | None,
) -> Player:  # fmt: skip
    with BagWriter(path) as bag:
        player = Player(source, bag, config, rig, topics)
        with closing(player.jobs()) as jobs, closing(run_in_order(jobs)) as finished:
            for done in finished:
                _write(bag, player.take(done))
                if progress:
                    progress(source.share_read)
        _write(bag, player.roof.finish())
    return player


def _write(bag: BagWriter, outputs: list[Output]) -> None:
    for output in outputs:
        bag.write(NAMESPACE + output.topic, TOPIC_TYPES[output.topic], output.stamp_ns, output.data)
