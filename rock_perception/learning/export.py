"""From a trained torch network to the ONNX file that the rig runs."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch

from rock_perception.inference.model import model_metadata, open_model
from rock_perception.learning.samples import Sample
from rock_perception.learning.training import Network, make_batch

OPSET = 17
TOLERANCE = 2e-3


@torch.no_grad()
def export(network: Network, samples: Sequence[Sample], recipe_json: str, path: Path) -> None:
    """Write a model for any image size, and check that it answers as the network does."""
    batch = make_batch(network.cpu().eval(), samples[:1], np.random.default_rng(0))
    inputs = {name: batch[name] for name in network.input_names}
    sizes = {name: {2: f'{name}_height', 3: f'{name}_width'} for name in (*inputs, 'output')}
    draft = path.with_suffix('.part')
    with warnings.catch_warnings():
        # The tracer is deprecated, but the rig's older ONNX Runtime reads what it writes.
        warnings.simplefilter('ignore')
        torch.onnx.export(
            network, tuple(inputs.values()), draft,
            input_names=list(inputs), output_names=['output'],
            dynamic_axes=sizes, opset_version=OPSET, dynamo=False,
        )  # fmt: skip
    model = onnx.load_model_from_string(draft.read_bytes())
    onnx.helper.set_model_props(model, {**model_metadata(network.task), 'recipe': recipe_json})
    draft.write_bytes(model.SerializeToString())
    (answer,) = open_model(network.task, str(draft)).run(
        None, {k: v.numpy() for k, v in inputs.items()}
    )
    np.testing.assert_allclose(answer, network(*inputs.values()).numpy(), TOLERANCE, TOLERANCE)
    draft.replace(path)
