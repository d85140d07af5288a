"""Opening a trained network."""

from pathlib import Path

import numpy as np
import onnxruntime

from rock_perception.errors import InputError
from rock_perception.events.stack import STACK_LAYOUT

WEIGHTS = Path(__file__).parent / 'weights'
MODEL_FORMAT = '1'
BLOCK_PX = 16  # the networks halve an image four times


def model_metadata(task: str) -> dict[str, str]:
    """What a model file must say about itself for this release to run it."""
    stated = {'task': task, 'format': MODEL_FORMAT}
    return stated if task == 'color' else {**stated, 'event_stack': STACK_LAYOUT}


def model_path(task: str, chosen: str) -> Path:
    return Path(chosen).expanduser() if chosen else WEIGHTS / f'{task}.onnx'


def open_model(task: str, chosen: str) -> onnxruntime.InferenceSession:
    """The ONNX file at `chosen`, or the shipped one where that is empty."""
    path = model_path(task, chosen)
    remedy = f'Name a model from `rock-perception train {task}`, or none for the shipped one.'
    options = onnxruntime.SessionOptions()
    # Stages run side by side on few cores, where a pool for each would only fight the others.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    usable = onnxruntime.get_available_providers()
    providers = [p for p in ('CUDAExecutionProvider', 'CPUExecutionProvider') if p in usable]
    try:
        session = onnxruntime.InferenceSession(path.read_bytes(), options, providers)
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}. {remedy}') from error
    except Exception as error:  # ONNX Runtime's errors have no common base
        raise InputError(f'{path} is not a usable ONNX model. {remedy}') from error
    stated = session.get_modelmeta().custom_metadata_map
    for key, needed in model_metadata(task).items():
        if stated.get(key) != needed:
            raise InputError(f'{path} has {key} {stated.get(key)!r}, not {needed!r}. {remedy}')
    return session


def padded(stack: np.ndarray, block_px: int = BLOCK_PX) -> np.ndarray:
    """A stack of any size, filled out with silence below and to the right to suit the networks."""
    channels, height, width = stack.shape
    filled = np.zeros(
        (channels, height + -height % block_px, width + -width % block_px), stack.dtype
    )
    filled[:, :height, :width] = stack
    return filled
