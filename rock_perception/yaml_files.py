"""YAML files: users' ones in, checked against a model, and ours out."""

from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from io import StringIO
from pathlib import Path
from reprlib import repr as shortened
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.constructor import DuplicateKeyError, SafeConstructor
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from rock_perception.errors import InputError

Model = TypeVar('Model', bound=BaseModel)

MAX_BYTES = 64 * 1024
MAX_DEPTH = 16
MAX_VALUES = 10_000  # with every alias written out
MAX_ERRORS_SHOWN = 10


class _Constructor(SafeConstructor):
    """OpenCV tags its matrices, which are plain mappings all the same."""


for _tag in 'opencv-matrix', 'opencv-nd-matrix':
    _Constructor.add_constructor(f'tag:yaml.org,2002:{_tag}', SafeConstructor.construct_yaml_map)


def load_yaml_model(path: Path, model: type[Model]) -> Model:
    """Read a file, or raise an InputError with one line for each thing that is wrong in it."""
    return checked_as_typed(read_yaml(path), model, str(path))


def checked_as_typed(content: Any, model: type[Model], source: str) -> Model:
    """For what `read_yaml` gave."""
    return checked(_as_meant(content, model), model, source)


def checked(content: Any, model: type[Model], source: str) -> Model:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        raise InputError(explain(error, model, source)) from error


def explain(error: ValidationError, model: type[BaseModel], source: str) -> str:
    """One line for each fault: where it is, what is wrong and what to do."""
    faults = error.errors()
    meant = {_nearest_key(model, f['loc']) for f in faults if f['type'] == 'extra_forbidden'}
    lines = [
        ': '.join(filter(None, [source, '.'.join(map(str, fault['loc'])), _remedy(fault, model)]))
        for fault in faults
        if not (fault['type'] == 'missing' and fault['loc'] in meant)
    ]
    if len(lines) > MAX_ERRORS_SHOWN:
        lines[MAX_ERRORS_SHOWN:] = [f'{source}: and {len(lines) - MAX_ERRORS_SHOWN} more.']
    return '\n'.join(lines)


def read_small_file(path: Path) -> bytes:
    try:
        with Path(path).open('rb') as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f'{path}: {error.strerror}. Give a file that can be read.') from error
    if len(data) > MAX_BYTES:
        raise InputError(f'{path}: larger than {MAX_BYTES // 1024} KiB. Is it the right file?')
    return data


def read_yaml(path: Path) -> Any:
    """JSON is YAML too. So is OpenCV's dialect, but for its first line."""
    data = read_small_file(path).replace(b'%YAML:1.0', b'', 1)
    parser = YAML(typ='safe', pure=True)
    parser.Constructor, parser.max_depth = _Constructor, MAX_DEPTH
    try:
        root = parser.compose(data)
        if root is None:
            return None
        _limit_expansion(root, path)
        return parser.constructor.construct_document(root)
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        raise InputError(f'{path}: line {line}: {_syntax_remedy(error)}') from error
    except (YAMLError, ValueError, TypeError, LookupError, AssertionError) as error:
        cause = str(error).partition('\n')[0]
        raise InputError(f'{path}: {cause}. Save it as plain YAML, in UTF-8.') from error


def yaml_text(content: Any, short_lists: bool = False) -> str:
    """In YAML 1.1, since xacro reads that, and would take 1.2's `1e-05` for text."""
    writer, text = YAML(typ='safe', pure=True), StringIO()
    writer.version, writer.width = (1, 1), 100
    writer.default_flow_style = None if short_lists else False
    writer.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    writer.dump(content, text)
    return text.getvalue().removeprefix('%YAML 1.1\n---').lstrip()


def _syntax_remedy(error: MarkedYAMLError) -> str:
    if isinstance(error, MaxDepthExceededError):
        return f'nested more than {MAX_DEPTH} deep. Is it the right file?'
    if isinstance(error, DuplicateKeyError):
        return f'{error.problem.partition(" with value")[0]}. Keep one of the two.'
    cause = ', '.join(filter(None, [error.context, error.problem]))
    return f'{cause}. Check brackets, colons and spaces (not tabs or non-breaking spaces).'


def _limit_expansion(root: Node, path: Path) -> None:
    """A few aliases of aliases can stand for billions of values, or for endlessly many."""
    level, values = [root], 1
    for _ in range(MAX_DEPTH):
        below: list[Node] = []
        for node in level:
            if isinstance(node, MappingNode):
                below += [part for pair in node.value for part in pair]
            elif isinstance(node, SequenceNode):
                below += node.value
            if values + len(below) > MAX_VALUES:
                raise InputError(
                    f'{path}: more than {MAX_VALUES} values, counting aliases. Use fewer.'
                )
        level, values = below, values + len(below)
    if level:
        raise InputError(f'{path}: aliases nest more than {MAX_DEPTH} deep. Write the values out.')


def _as_meant(value: Any, annotation: Any) -> Any:
    """An empty section has no keys, and `true` is not the number 1."""
    if isinstance(value, bool):
        return str(value).lower()  # which only a switch accepts, or text
    if isinstance(value, list):
        return [_as_meant(item, annotation) for item in value]
    if value is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return {}
    fields = _fields(annotation)
    if isinstance(value, dict) and fields:
        return {key: _as_meant(item, fields.get(key)) for key, item in value.items()}
    return value


def _fields(annotation: Any) -> dict[str, Any]:
    """The keys of a section, and their types. The section may be optional, or one of a list."""
    for option in (annotation, *get_args(annotation)):
        if hasattr(option, 'model_fields'):
            return {name: field.annotation for name, field in option.model_fields.items()}
    return {}


def _keys_at(model: Any, section: Sequence[int | str]) -> list[str]:
    for key in section:
        model = _fields(model).get(str(key), model)
    return list(_fields(model))


def _nearest_key(model: type[BaseModel], where: Sequence[int | str]) -> tuple[int | str, ...]:
    *section, key = where
    nearest = get_close_matches(str(key).lower(), _keys_at(model, section), n=1, cutoff=0.5)
    return (*section, *nearest) if nearest else ()


def _remedy(fault: Mapping[str, Any], model: type[BaseModel]) -> str:
    kind, where, given = fault['type'], fault['loc'], fault['input']
    if kind == 'extra_forbidden':
        if nearest := _nearest_key(model, where):
            return f'unknown key. Did you mean {nearest[-1]}?'
        return f'unknown key. Use one of: {", ".join(_keys_at(model, where[:-1]))}.'
    if kind == 'missing':
        return 'missing. Add it.'
    if kind == 'value_error':
        return str(fault['ctx']['error'])
    if given is None:
        return 'has no value. Give it one, or remove the key.'
    if kind == 'model_type':
        keys = ', '.join(_keys_at(model, where))
        return f'should hold "key: value" lines ({keys}), not {shortened(given)}.'
    if kind == 'string_type':
        return f'should be text, not {shortened(given)}. Put it in quotes.'
    rule = fault['msg'].removeprefix('Input ').partition(', unable')[0].replace('tuple', 'list')
    return f'{rule}, not {shortened(given)}.'
