"""The ONNX files that the rig runs. They keep torch's names, so training can start from one."""

import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import torch
from google.protobuf.message import DecodeError
from torch import nn

from rock_perception.errors import InputError
from rock_perception.events.stack import PICTURE_CHANNELS, STACK_LAYOUT
from rock_perception.inference.model import model_metadata, open_model
from rock_perception.inference.stereo import network_inputs
from rock_perception.learning.quantising import Inputs, quantise

OPSET = 17
TOLERANCE = 2e-3
TRACED_PX, CHECKED_PX = (64, 96), (128, 160)


@torch.no_grad()
def export(
    model: nn.Module, task: str, provenance: str, path: Path,
    integer_layers: tuple[str, ...] = (), examples: Iterable[Inputs] = (),
) -> None:  # fmt: skip
    """Write a model for any image size, and check at another size that it answers as torch does.

    The `integer_layers` then become int8, with ranges that suit the `examples`.
    """
    model, inputs = model.cpu().eval(), _noise_inputs(task, TRACED_PX)
    sizes = {name: {2: f'{name}_height', 3: f'{name}_width'} for name in (*inputs, 'output')}
    draft = path.with_suffix('.part')
    with warnings.catch_warnings():
        # The tracer is deprecated, but the rig's older ONNX Runtime reads what it writes.
        warnings.simplefilter('ignore')
        torch.onnx.export(
            model, tuple(map(torch.from_numpy, inputs.values())), draft,
            input_names=list(inputs), output_names=['output'], dynamic_axes=sizes,
            opset_version=OPSET, dynamo=False, do_constant_folding=False,
        )  # fmt: skip
    written = onnx.load_model_from_string(draft.read_bytes())
    for node in written.graph.node:
        node.doc_string = ''  # it would hold this computer's paths
    onnx.helper.set_model_props(written, {**model_metadata(task), 'recipe': provenance})
    draft.write_bytes(written.SerializeToString())
    inputs = _noise_inputs(task, CHECKED_PX)
    (answer,) = open_model(task, str(draft)).run(None, inputs)
    expected = model(*map(torch.from_numpy, inputs.values())).numpy()
    np.testing.assert_allclose(answer, expected, atol=TOLERANCE * (1 + abs(expected).max()))
    if integer_layers:
        quantise(draft, integer_layers, examples)
        _keep_weights(model, draft)
    draft.replace(path)


def _keep_weights(model: nn.Module, path: Path) -> None:
    """The runtime ignores them, but a later training run starts from them."""
    written = onnx.load_model_from_string(path.read_bytes())
    present = {tensor.name for tensor in written.graph.initializer}
    for name, weight in model.state_dict().items():
        if name not in present and weight.is_floating_point():
            written.graph.initializer.append(onnx.numpy_helper.from_array(weight.numpy(), name))
    path.write_bytes(written.SerializeToString())


def load_weights(network: nn.Module, path: Path) -> None:
    remedy = 'Start from a model that `train` made for this network, or from scratch.'
    try:
        model = onnx.load_model_from_string(path.read_bytes())
    except OSError as error:
        raise InputError(f'Cannot read {path}: {error.strerror}. {remedy}') from error
    except DecodeError as error:
        raise InputError(f'{path} is not an ONNX model. {remedy}') from error
    stated = {entry.key: entry.value for entry in model.metadata_props}
    if stated.get('event_stack', STACK_LAYOUT) != STACK_LAYOUT:
        raise InputError(f'{path} was trained on another kind of event stack. {remedy}')
    found = {t.name: t for t in model.graph.initializer if t.data_location == t.DEFAULT}
    # The exporter stores equal weights only once.
    found |= {
        node.output[0]: found[node.input[0]]
        for node in model.graph.node
        if node.op_type == 'Identity' and node.input[0] in found
    }
    for name, weight in network.state_dict().items():
        if not weight.is_floating_point():
            continue
        if name not in found or tuple(found[name].dims) != weight.shape:
            raise InputError(f'{path} holds another network than the recipe names. {remedy}')
        weight.copy_(torch.tensor(onnx.numpy_helper.to_array(found[name])))


def _noise_inputs(task: str, shape: tuple[int, int]) -> Inputs:
    rng = np.random.default_rng(0)
    stack = rng.integers(-20, 21, (PICTURE_CHANNELS, *shape), np.int8)
    if task == 'stereo':
        inputs = network_inputs(stack, np.roll(stack, -5, axis=2), 16)
    elif task == 'color':
        inputs = {'picture': rng.uniform(0, 255, (3, *shape))}
    else:
        inputs = {'stack': stack}
    return {name: value[None].astype(np.float32) for name, value in inputs.items()}
