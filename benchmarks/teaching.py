"""Teaching a simulated mine that is unlike the training set, beside the published method.

Give it a working folder, and it carries on from there. It takes one or two hours of one core.
"""

import sys
from pathlib import Path

from adit_data import Adit, run
from adits import ADITS
from tables import print_table

# At the classic width of 64, the published method alone would take most of a day on one core.
PUBLISHED_RECIPE = 'classic_width: 16\n'
ROUNDS = 2  # at most, for both methods
MASK_FIGURES = 'accuracy', 'precision', 'recall', 'f1', 'not_rock_called_rock'
DEPTH_FIGURES = 'median_mm', 'mean_mm', 'rmse_mm', 'frobenius_m', 'within_1px', 'coverage'


def trained(adit, task, name, *options):
    out = adit.folder / name
    return run(
        'train', task, '--data', adit.data, *options, '--out', out, makes=out / f'{task}.onnx'
    )


def adapted(adit, name, *options):
    out = adit.folder / name
    options = *options, '--rounds', ROUNDS, '--out', out
    return run('adapt', adit.data, *options, makes=out / 'segmentation.onnx')


def our_color(adit):
    return trained(adit, 'color', 'color', '--masks', adit.labels)


def our_events(adit):
    return adapted(adit, 'adapted', '--color-model', our_color(adit))


def our_stereo(adit):
    return trained(adit, 'stereo', 'stereo')


def published(adit):
    """Its colour model, the same network on events, and that after the transfer."""
    recipe = adit.folder / 'published.yaml'
    recipe.write_text(PUBLISHED_RECIPE)
    settings = '--preset', 'published-batch-4', '--recipe', recipe
    color = trained(adit, 'color', 'published', '--masks', adit.labels, *settings)
    events = color.with_name('segmentation.onnx')
    start = '--color-model', color, '--start', events, '--joint-masks', adit.labels
    return color, events, adapted(adit, 'published_adapted', *start, *settings)


def table(title, task, rows):
    names = DEPTH_FIGURES if task == 'stereo' else MASK_FIGURES
    scored = [(f'{a.name.capitalize()}, {label}', a.score(task, model)) for a, label, model in rows]
    print_table(title, [(label, {n: figures[n] for n in names}) for label, figures in scored], 4)


if __name__ == '__main__':
    miami, army = adits = [Adit(name, Path(sys.argv[1])) for name in ADITS]
    their_color, their_start, their_events = published(miami)
    for task, title, ours, theirs in (
        ('color', 'Colour', our_color, [('published', their_color)]),
        (
            'segmentation', 'Events', our_events,
            [('published, before transfer', their_start), ('published, after', their_events)],
        ),
    ):  # fmt: skip
        rows = [*theirs, ('shipped', ''), ('taught', ours(miami))]
        table(title, task, [(miami, *row) for row in rows])
    models = [
        ('shipped', ''),
        *((f'taught in {a.name.capitalize()}', our_stereo(a)) for a in adits),
    ]
    table('Depth', 'stereo', [(adit, *model) for adit in adits for model in models])
