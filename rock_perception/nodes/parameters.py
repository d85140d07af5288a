"""The typed configuration as ROS parameters, with names such as `stereo.max_range_m`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from rock_perception.config import Config, load_config
from rock_perception.errors import InputError
from rock_perception.geometry.rig import Rig
from rock_perception.geometry.rig_file import load_rig
from rock_perception.yaml_files import checked_as_typed

FILES = {
    'config': 'A configuration file, as `process --config` takes. Other parameters win over it.',
    'calibration': 'A rig file. It wins over CameraInfo and static TF.',
}
_EVERY_NODE = ('config', 'frames.prefix', 'live.timeout_s')
_ROS_OWN = ('use_sim_time', 'start_type_description_service', 'qos_overrides.')


class Parameters:
    """`config` is always valid and whole. Numbers and switches may change; text may not.

    The node must declare its overrides automatically, so that a misspelt one is seen. Those of
    other nodes are checked and then left out, so that one file can serve the whole graph.
    """

    def __init__(self, node: Node, used: tuple[str, ...]) -> None:
        given = _take_overrides(node)
        self._files = {name: str(given.pop(name, '')) for name in FILES}
        path = self._files['config']
        self.config = _changed(load_config(Path(path).expanduser()) if path else Config(), given)
        declared = [
            (name, value, ParameterDescriptor(description=FILES[name], read_only=True))
            for name, value in self._files.items()
        ]
        declared += [(name, value, _descriptor(field)) for name, value, field in _keys(self.config)]
        for name, value, descriptor in declared:
            if name.startswith((*_EVERY_NODE, *used)):
                node.declare_parameter(name, value, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._set)

    def rig(self) -> Rig | None:
        path = self._files['calibration']
        return load_rig(Path(path).expanduser()) if path else None

    def _set(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        ours = {p.name: p.value for p in parameters if not p.name.startswith(_ROS_OWN)}
        try:
            self.config = _changed(self.config, ours)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _take_overrides(node: Node) -> dict[str, Any]:
    """Empty text counts as not given: it is what an unused launch argument becomes."""
    declared = node.get_parameters_by_prefix('')
    given = {name: p.value for name, p in declared.items() if not name.startswith(_ROS_OWN)}
    for name in given:
        node.undeclare_parameter(name)
    return {name: value for name, value in given.items() if value != ''}


def _changed(config: Config, values: Mapping[str, Any]) -> Config:
    content = config.model_dump()
    for name, value in values.items():
        section, _, key = name.partition('.')
        if key and isinstance(content.get(section), dict):
            content[section][key] = value
        else:
            content[section] = value
    return checked_as_typed(content, Config, 'parameter')


def _keys(config: Config) -> Iterator[tuple[str, Any, FieldInfo]]:
    for section_name, section in config:
        for key, field in type(section).model_fields.items():
            yield f'{section_name}.{key}', getattr(section, key), field


def _descriptor(field: FieldInfo) -> ParameterDescriptor:
    """ROS ranges include their ends, so `_set` still has to refuse an open end."""
    descriptor = ParameterDescriptor(
        description=field.description, read_only=field.annotation is str
    )
    low, high = _bound(field, 'ge', 'gt', -math.inf), _bound(field, 'le', 'lt', math.inf)
    if field.annotation is float:
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    elif field.annotation is int and math.isfinite(high - low):
        descriptor.integer_range = [IntegerRange(from_value=int(low), to_value=int(high))]
    return descriptor


def _bound(field: FieldInfo, closed: str, open_: str, default: float) -> float:
    bounds = (getattr(rule, name, None) for rule in field.metadata for name in (closed, open_))
    return next((float(bound) for bound in bounds if bound is not None), default)
