"""A run's loss and accuracy, as a table and as a picture."""

import csv
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter


def write_curves(rows: list[dict[str, float]], folder: Path) -> None:
    with (folder / 'curves.csv').open('w', newline='') as file:
        table = csv.DictWriter(file, rows[0])
        table.writeheader()
        table.writerows(rows)
    best = min(rows, key=lambda row: row['validation_loss'])
    figure = Figure(figsize=(9, 3.5), layout='constrained')
    for axes, name in zip(figure.subplots(1, 2), ('loss', 'accuracy'), strict=True):
        for split in ('training', 'validation'):
            values = [row[f'{split}_{name}'] for row in rows]
            axes.plot([row['step'] for row in rows], values, marker='.', label=split)
        axes.axvline(best['step'], color='grey', linestyle=':', label='weights kept')
        axes.set(xlabel='step', title=name.capitalize())
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5]))
        axes.grid(alpha=0.3)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend()
    figure.savefig(folder / 'curves.png')
