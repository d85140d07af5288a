"""A recording in; a bag of results, a summary and a report out."""

import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from pathlib import Path

from rock_perception.config import Config
from rock_perception.geometry.rig import Rig
from rock_perception.output_folder import output_folder
from rock_perception.recordings.bag_writer import BagWriter
from rock_perception.recordings.opening import open_recording
from rock_perception.recordings.outputs import NAMESPACE, TOPIC_TYPES, chosen_topics
from rock_perception.recordings.recording import Recording
from rock_perception.replay.ordered_pool import run_in_order
from rock_perception.replay.player import Player
from rock_perception.report.page import write_report
from rock_perception.report.summary import Score, Summary


def process_recording(
    recording: Path,
    out: Path,
    *,
    config: Config | None = None,
    rig: Rig | None = None,
    topics: Iterable[str] = (),
    overwrite: bool = False,
    progress: Callable[[float], object] | None = None,
    score: Callable[[Path], Sequence[Score]] | None = None,
    command: str = 'process',
) -> Summary:
    """Write `out/bag`, `out/summary.json` and `out/report.html`.

    `topics` are written as well as the default ones. `progress` is told the share that is done.
    `score` is given the finished bag, and its figures go into the summary and the report.
    `overwrite` replaces only results that were written under the same `command`.
    """
    config, wanted, started_s = config or Config(), chosen_topics(topics), time.perf_counter()
    with (
        open_recording(recording, config.topics) as source,
        output_folder(out, command, overwrite, [recording]) as folder,
    ):
        player = _play(source, folder / 'bag', config, rig, wanted, progress)
        summary = player.summary(recording, time.perf_counter() - started_s)
        summary.scores = list(score(folder / 'bag')) if score else []
        (folder / 'summary.json').write_text(summary.model_dump_json(indent=2), 'utf-8')
        write_report(folder / 'report.html', summary, player.log)
    return summary


def _play(
    source: Recording, path: Path, config: Config, rig: Rig | None, topics: Collection[str],
    progress: Callable[[float], object] | None,
) -> Player:  # fmt: skip
    with BagWriter(path) as bag:
        player = Player(source, bag, config, rig, topics)
        with closing(run_in_order(player.jobs())) as finished:
            for result, outputs in finished:
                for output in outputs:
                    topic, msgtype = NAMESPACE + output.topic, TOPIC_TYPES[output.topic]
                    bag.write(topic, msgtype, output.stamp_ns, output.data)
                if result:
                    player.log.add_result(result)
                if progress:
                    progress(source.share_read)
    return player
