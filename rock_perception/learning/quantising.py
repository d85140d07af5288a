"""Eight-bit arithmetic for the layers that take most of the time. On a CPU it halves their cost."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

Inputs = dict[str, np.ndarray]


class _Examples(quantization.CalibrationDataReader):
    def __init__(self, examples: Iterable[Inputs]) -> None:
        self._left = iter(examples)

    def get_next(self) -> Inputs | None:
        return next(self._left, None)


def quantise(path: Path, layers: tuple[str, ...], examples: Iterable[Inputs]) -> None:
    """Rewrite a model, so that the named layers span what they meet in these examples."""
    # Batch norm must be folded into the convolutions first.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath, options.intra_op_num_threads = str(path), 1
    onnxruntime.InferenceSession(path.read_bytes(), options, ['CPUExecutionProvider'])
    folded = onnx.load_model_from_string(path.read_bytes())
    # The runtime lists every operator set that it knows, and an older one would refuse those.
    standard = [opset for opset in folded.opset_import if not opset.domain]
    del folded.opset_import[:]
    folded.opset_import.extend(standard)
    logging.disable(logging.WARNING)  # it advises the folding that has just been done
    try:
        quantization.quantize_static(
            folded, path, _Examples(examples),
            nodes_to_quantize=[n.name for n in folded.graph.node if n.name.startswith(layers)],
            activation_type=quantization.QuantType.QUInt8, per_channel=True,
            reduce_range=True,  # or sums overflow on CPUs without VNNI
        )  # fmt: skip
    finally:
        logging.disable(logging.NOTSET)
