"""Which files make up a bag. Its metadata is written last, so it only helps and is not needed."""

import re
from pathlib import Path, PureWindowsPath

from ruamel.yaml import YAML, YAMLError

from rock_perception.errors import InputError

RECORDING_KINDS = (
    'Give a rosbag2 folder, an .mcap or .db3 file, a ROS 1 .bag file, or an .aedat4 file.'
)

_BAG_FILE = re.compile(r'[^.].*?(?:_(\d+))?\.(?:(?:mcap|db3)(?:\.zstd)?|bag(?:\.active)?)', re.I)


def bag_files(folder: Path) -> list[Path]:
    """By their numbers. A compressed copy of a file that is still there is left out."""
    paths = [p for p in sorted(folder.iterdir()) if _BAG_FILE.fullmatch(p.name) and p.is_file()]
    paths = [path for path in paths if path.with_suffix('') not in paths]
    if not paths:
        inner = sorted(p.parent.name for p in folder.glob('*/metadata.yaml'))
        if inner:
            raise several_recordings(folder, inner)
        raise InputError(f'{folder} holds no recording. {RECORDING_KINDS}')
    return sorted(paths, key=lambda path: part_number(path) or 0)


def listed_files(folder: Path) -> list[str]:
    """The names in metadata.yaml; none where that is missing or damaged."""
    try:
        metadata = YAML(typ='safe', pure=True).load((folder / 'metadata.yaml').read_bytes())
        listed = metadata['rosbag2_bagfile_information']['relative_file_paths']
        return [plain_name(PureWindowsPath(name).name) for name in listed]
    except (OSError, YAMLError, ValueError, LookupError, TypeError):
        return []


def plain_name(name: str) -> str:
    return name.removesuffix('.zstd')


def part_number(path: Path) -> int | None:
    match = _BAG_FILE.fullmatch(path.name)
    return int(match[1]) if match and match[1] else None


def several_recordings(folder: Path, names: list[str]) -> InputError:
    return InputError(
        f'{folder} holds several recordings, and not the parts of one: {", ".join(names)}. '
        'Name each by itself.'
    )
