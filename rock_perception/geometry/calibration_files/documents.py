"""The file or files that a calibration's path stands for, as plain data."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from rock_perception.errors import InputError
from rock_perception.yaml_files import MAX_DEPTH, read_small_file, read_yaml

_PARTNERS = ('left', 'right'), ('Left', 'Right'), ('LEFT', 'RIGHT'), ('intrinsics', 'extrinsics')
_IN_A_FOLDER = re.compile(r'(rig|intrinsics|.*left.*)\.ya?ml', re.IGNORECASE)


@dataclass(frozen=True)
class Document:
    path: Path
    content: Any

    def has(self, *keys: str) -> bool:
        return isinstance(self.content, dict) and any(key in self.content for key in keys)


def read_documents(path: Path) -> list[Document]:
    """A file, two files joined by a comma, or the calibration in a folder."""
    if not path.exists() and str(path).count(',') == 1:
        return [_read(Path(part.strip()).expanduser()) for part in str(path).split(',')]
    if path.is_dir():
        found = sorted(file for file in path.iterdir() if _IN_A_FOLDER.fullmatch(file.name))
        if path / 'rig.yaml' not in found and len(found) != 1:
            raise InputError(f'{path} is a folder. Name the calibration file in it.')
        path = found[0] if len(found) == 1 else path / 'rig.yaml'
    return [_read(path)]


def with_partner(documents: list[Document]) -> list[Document]:
    """For formats that come in two files: given one, both, if the other lies beside it."""
    for words in _PARTNERS if len(documents) == 1 else ():
        given = documents[0]
        for own, other in words, words[::-1]:
            before, found, after = given.path.name.rpartition(own)
            if found and (path := given.path.with_name(before + other + after)).is_file():
                return [given, _read(path)] if own == words[0] else [_read(path), given]
    return documents


def _read(path: Path) -> Document:
    if path.suffix.lower() != '.xml':
        return Document(path, read_yaml(path))
    try:
        return Document(path, _plain(ElementTree.fromstring(read_small_file(path))))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f'{path}: {error}. Save it as plain XML, in UTF-8.') from error


def _plain(element: ElementTree.Element, depth: int = 0) -> Any:
    """OpenCV's XML, as its YAML would read."""
    if depth > MAX_DEPTH:
        raise ValueError(f'nested more than {MAX_DEPTH} deep')
    if not len(element):
        return (element.text or '').strip().strip('"')
    tags, values = [child.tag for child in element], [_plain(c, depth + 1) for c in element]
    if set(tags) == {'_'}:
        return values
    if len(set(tags)) < len(tags):
        raise ValueError(f'<{max(tags, key=tags.count)}> comes twice')
    return dict(zip(tags, values, strict=True))
