import json

from typer.testing import CliRunner

from rock_perception.cli.app import app


def test_the_demo_scores_well_and_says_where_its_report_is(tmp_path):
    command = ['demo', '--out', str(tmp_path / 'demo')]
    printed = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    results = tmp_path / 'demo' / 'results'
    assert str(results / 'report.html') in printed
    summary = json.loads((results / 'summary.json').read_text())
    scores = {row['name']: float(row['value'].rstrip('% m')) for row in summary['scores']}
    assert scores['Mask accuracy'] > 87.6 and scores['Roof measured'] > 90
    assert scores['Depth error'] < 12 and not summary['warnings']
    assert summary['roof']['sites'] >= 5
    assert 'Depth error' in (results / 'report.html').read_text()
