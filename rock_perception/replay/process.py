"""A recording in; a bag of results, a summary and a report out."""

import shutil
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from rock_perception.config import Config
from rock_perception.events.windows import RATE_HZ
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

OPENING_TICKS = 10 * RATE_HZ  # a clock offset that shows this soon was there from the start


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
        play = partial(_play, source, folder / 'bag', config, rig, wanted, progress)
        player = play(right_offset_ns=0)
        if _found_an_early_offset(player):
            shutil.rmtree(folder / 'bag')
            player = play(right_offset_ns=player.log.right_offset_ns)
        summary = player.summary(recording, time.perf_counter() - started_s)
        summary.scores = list(score(folder / 'bag')) if score else []
        (folder / 'summary.json').write_text(summary.model_dump_json(indent=2), 'utf-8')
        write_report(folder / 'report.html', summary, player.log)
    return summary


def _play(
    source: Recording, path: Path, config: Config, rig: Rig | None, topics: Collection[str],
    progress: Callable[[float], object] | None, right_offset_ns: int,
) -> Player:  # fmt: skip
    """To the end, or until it is worth starting again with a known clock offset."""
    with BagWriter(path) as bag:
        player = Player(source, bag, config, rig, topics, right_offset_ns)
        with closing(run_in_order(player.jobs())) as finished:
            for result, outputs in finished:
                for output in outputs:
                    topic, msgtype = NAMESPACE + output.topic, TOPIC_TYPES[output.topic]
                    bag.write(topic, msgtype, output.stamp_ns, output.data)
                if result:
                    player.log.add_result(result)
                if progress:
                    progress(source.share_read)
                if not right_offset_ns and _found_an_early_offset(player):
                    break
    return player


def _found_an_early_offset(player: Player) -> bool:
    return 0 < player.log.ticks_before_offset <= OPENING_TICKS
