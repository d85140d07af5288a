"""Users' YAML files, checked against a model."""

from pathlib import Path
from typing import TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from rock_perception.errors import InputError

Model = TypeVar('Model', bound=BaseModel)


def load_yaml_model(path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate(yaml.safe_load(path.read_bytes()) or {})
    except (OSError, yaml.YAMLError, ValidationError) as error:
        raise InputError(f'{path}: {error}') from error
