"""Figures as the Markdown tables of docs/figures.md."""


def print_table(title, rows, places=3):
    """Each row is a label and its figures by name."""
    names = list(rows[0][1])
    print(f'\n| {title} | {" | ".join(f"`{name}`" for name in names)} |')
    print('|' + '---|' * (len(names) + 1))
    for label, figures in rows:
        cells = (
            f'{figures[name]:.{1 if name.endswith(("_mm", "_m")) else places}f}' for name in names
        )
        print(f'| {label} | {" | ".join(cells)} |', flush=True)


def chosen(tally, *names):
    figures = tally.figures()
    return {name: figures[name] for name in names}
