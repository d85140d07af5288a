"""A data set and a model in; figures, and a page with the worst cases, out."""

from collections.abc import Callable
from pathlib import Path

from rock_perception.config import Config
from rock_perception.datasets.areas import as_text
from rock_perception.datasets.folder import Dataset
from rock_perception.datasets.index import Split
from rock_perception.datasets.masks import Masks
from rock_perception.errors import InputError
from rock_perception.evaluation import caveats
from rock_perception.evaluation.cases import worst_cases
from rock_perception.evaluation.page import write_page
from rock_perception.evaluation.results import Evaluation, ModelResult, write_csv, write_json
from rock_perception.evaluation.scoring import score_predictors
from rock_perception.evaluation.tasks import Task, configured_model, load_predictor
from rock_perception.inference.model import model_path
from rock_perception.labelling.origin import Origin
from rock_perception.output_folder import output_folder

SHIPPED = 'shipped'

_NEEDS = {
    'color': 'a colour mask. Give --masks a folder of masks that are named after the samples',
    'segmentation': (
        'an event mask, or a colour mask with L515 depth. Give --event-masks or --masks a folder '
        'of masks that are named after the samples'
    ),
    'stereo': 'both event cameras and L515 depth. Cut recordings that were made with the laser on',
}


def evaluate_dataset(
    task: Task,
    dataset: Dataset,
    out: Path,
    *,
    masks: Masks | None = None,
    model: str | None = None,
    against: str | None = None,
    split: Split | None = 'test',
    config: Config | None = None,
    overwrite: bool = False,
    progress: Callable[[float], object] = lambda share: None,
) -> Evaluation:
    """Write `evaluation.json`, `scores.csv` and `report.html` to `out`.

    `model` and `against` are ONNX files, or 'shipped'. Without a `model`, it is the one that
    `config` names. A `split` of None is every sample.
    """
    config, masks = config or Config(), masks or Masks()
    samples = dataset.needed_samples(split, 'Choose another --split, or cut it with more areas.')
    names = [model or configured_model(task, config) or SHIPPED, *([against] if against else [])]
    files = ['' if name == SHIPPED else name for name in names]
    predictors = [load_predictor(task, file, config) for file in files]
    with output_folder(out, 'evaluate', overwrite, [dataset.folder]) as folder:
        scores = score_predictors(task, samples, masks, predictors, progress)
        scored = [sample for sample in samples if sample.name in scores[0].images]
        if not scored:
            raise InputError(
                f'None of the {len(samples)} samples, such as {samples[0].name}, '
                f'has {_NEEDS[task]}.'
            )
        models = [
            ModelResult(as_text(Path(name)), _sha256(task, file), own)
            for name, file, own in zip(names, files, scores, strict=True)
        ]
        origins = caveats.origins_of(task, scored, masks)
        evaluation = Evaluation(
            task, dataset, split or 'all', scored,
            labels=caveats.kinds_of(origins) or {'lidar': len(scored)},
            cautions=list(caveats.cautions(scored, origins, models)),
            notes=list(caveats.notes(task, scored, len(samples) - len(scored), origins, masks)),
            models=models,
            config=config,
        )  # fmt: skip
        write_json(folder / 'evaluation.json', evaluation)
        write_csv(folder / 'scores.csv', evaluation)
        write_page(folder / 'report.html', evaluation, worst_cases(evaluation, masks, predictors))
    return evaluation


def _sha256(task: Task, file: str) -> str:
    return Origin.of_model(model_path(task, file)).model_sha256
