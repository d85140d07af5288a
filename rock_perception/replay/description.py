"""What a recording holds, in lines of text, without running the pipeline."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from rock_perception.config import Config
from rock_perception.errors import InputError
from rock_perception.events.packet import SIDES, EventPacket
from rock_perception.events.windows import SECOND_NS
from rock_perception.geometry.known_calibration import KnownCalibration
from rock_perception.geometry.rig import Rig, SensorName
from rock_perception.recordings.bag_storage import Bag
from rock_perception.recordings.opening import Storage
from rock_perception.recordings.recording import Cut, Damage, Events, Recording, Transforms
from rock_perception.replay.recorded_calibration import RecordedCalibration


@dataclass
class _Tally:
    events: int = 0
    on_events: int = 0
    first_ns: int = 0
    last_ns: int = 0
    size: tuple[int, int] = (0, 0)

    def add(self, packet: EventPacket) -> None:
        stamps_ns = packet.events['stamp_ns']
        self.first_ns = self.first_ns if self.events else int(stamps_ns[0])
        self.last_ns, self.size = int(stamps_ns[-1]), (packet.width, packet.height)
        self.events += len(stamps_ns)
        self.on_events += int((packet.events['on'] != 0).sum())

    def __str__(self) -> str:
        if not self.events:
            return 'no usable events'
        return (
            f'{self.size[0]}x{self.size[1]}, {self.events:,} events ({self.on_events:,} ON, '
            f'{self.events - self.on_events:,} OFF) in '
            f'{(self.last_ns - self.first_ns) / SECOND_NS:.3f} s, '
            f'the first at {self.first_ns / SECOND_NS:.6f} s'
        )


def describe_storage(storage: Storage) -> list[str]:
    if not isinstance(storage, Bag):
        return [_row('format', f'aedat4: {", ".join(path.name for path in storage)}')]
    parts, lasts_s = storage.parts, (storage.last_ns - storage.first_ns) / SECOND_NS
    files = f'{len(parts)} files' if len(parts) > 1 else parts[0].path.name
    width = max(len(c.topic) for c in storage.connections)
    return [
        _row('format', f'{parts[0].kind}: {files}, logged over {lasts_s:.3f} s'),
        *(
            _row('topic', f'{c.topic:{width}} {c.msgcount:9,}  {c.msgtype}')
            for c in storage.connections
        ),
    ]


def describe_recording(
    recording: Recording, config: Config, rig: Rig | None, progress: Callable[[float], object]
) -> list[str]:
    """It reads every event."""
    calibration, names = RecordedCalibration(recording, config.frames, rig), recording.sources.names
    tallies: dict[SensorName, _Tally] = {side: _Tally() for side in SIDES if side in names}
    skipped, reasons, has_poses = Counter[str](), dict[str, str](), False
    for item in recording.items(set()):
        progress(recording.share_read)
        match item:
            case Events(side, packet) if len(packet.events):
                tallies[side].add(packet)
                calibration.known.set_size(side, tallies[side].size)
            case Transforms(False, message):
                has_poses |= any(
                    t.header.frame_id == config.frames.odom for t in message.transforms
                )
            case Damage(source, reason):
                skipped[source] += 1
                reasons.setdefault(source, reason)
            case Cut(reason):
                recording.sources.warnings.append(f'The recording is damaged: {reason}.')
    faults = [
        f'{n:,} of the messages on {s} are unusable. {reasons[s]}' for s, n in skipped.items()
    ]
    warnings, lines = [*recording.sources.warnings, *faults], []
    if not tallies['left'].events:
        raise InputError(' '.join([f'{names["left"]} holds no usable events.', *warnings]))
    for sensor, name in names.items():
        lines += [_row(sensor, f'{name}: {tallies[sensor]}' if sensor in tallies else name)]
        lines += [_row('', _lens(calibration.known, sensor))]
    return [
        *lines,
        _row('stereo', _stereo(calibration.known) if 'right' in names else 'no: one camera'),
        _row('poses', f'{"yes" if has_poses else "none"}, from {config.frames.odom} on /tf'),
        *(_row('warning', text) for text in (*calibration.disagreements(), *warnings)),
    ]


def _lens(known: KnownCalibration, sensor: SensorName) -> str:
    try:
        camera = known.camera(sensor)
    except InputError as error:
        return str(error)
    return f'focal length {camera.fx:.1f} px, {camera.model}'


def _stereo(known: KnownCalibration) -> str:
    stereo = known.stereo()
    if stereo.why_no_depth or not stereo.rectification:
        return f'no. {stereo.why_no_depth}'
    return f'yes, with a baseline of {1000 * stereo.rectification.baseline_m:.1f} mm'


def _row(label: str, text: str) -> str:
    return f'{label:8}{text}'
