"""The figures that `evaluate` gives, as people read them."""

import math
from dataclasses import dataclass

from rock_perception.evaluation.tasks import Task

HIGH, LOW, NEITHER = 1, -1, 0
CONFUSION = ('true_positives', 'false_positives', 'false_negatives', 'true_negatives')


@dataclass(frozen=True)
class Measure:
    key: str
    name: str
    good: int  # which way is better
    meaning: str

    def text(self, value: float, sign: str = '') -> str:
        if math.isnan(value):
            return 'none'
        if self.key.endswith('_mm'):
            return f'{value:{sign}.1f} mm'
        return f'{value:{sign}.2f} m' if self.key.endswith('_m') else f'{value:{sign}.2%}'

    def gain(self, ours: float, theirs: float) -> float:
        """Positive where the first is better."""
        return self.good * (ours - theirs)


# The first of each ranks the images.
MASK_MEASURES = (
    Measure('accuracy', 'Accuracy', HIGH, 'Pixels rightly called rock or not rock.'),
    Measure('precision', 'Precision', HIGH, 'Of what was called rock, the share that is.'),
    Measure('recall', 'Recall', HIGH, 'Of the rock, the share that was called rock.'),
    Measure('f1', 'F1', HIGH, 'The harmonic mean of precision and recall.'),
    Measure('iou', 'IoU', HIGH, 'Rock in both the mask and the label, over rock in either.'),
    Measure(
        'not_rock_called_rock', 'Not rock, called rock', LOW,
        'P(predicted rock | not rock). The dangerous error.',
    ),
    Measure(
        'rock_called_not_rock', 'Rock, called not rock', LOW,
        'P(predicted not rock | rock). It costs drill sites.',
    ),
    Measure('accuracy_1px', 'Accuracy to a pixel', HIGH, 'Rock that touches steel may be either.'),
    Measure('unknown', 'Unknown', LOW, 'The model would not say, which counts as not rock.'),
)  # fmt: skip
DEPTH_MEASURES = (
    Measure(
        'within_1px', 'One-pixel accuracy', HIGH,
        'Within a pixel of the true disparity. No depth is a miss.',
    ),
    Measure('coverage', 'Coverage', HIGH, 'Pixels with a depth. The errors below are over these.'),
    Measure('median_mm', 'Median error', LOW, 'Half of the pixels are nearer the truth than this.'),
    Measure('mean_mm', 'Mean error', LOW, 'The mean of the absolute difference.'),
    Measure('rmse_mm', 'RMSE', LOW, 'The root of the mean squared difference.'),
    Measure(
        'frobenius_m', 'Frobenius norm', LOW,
        "Of an image's difference; of several, their mean. It grows with coverage.",
    ),
    Measure('gross', 'Gross errors', LOW, 'Depths that are more than 10% off.'),
    Measure('bias_mm', 'Bias', NEITHER, 'The mean of the signed difference. Positive is too far.'),
)  # fmt: skip


def measures_of(task: Task) -> tuple[Measure, ...]:
    return DEPTH_MEASURES if task == 'stereo' else MASK_MEASURES


def keys_of(task: Task) -> list[str]:
    """The figures that are stored, counts first."""
    return ['pixels', *(() if task == 'stereo' else CONFUSION), *(m.key for m in measures_of(task))]
