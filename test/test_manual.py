"""The manual's links lead somewhere, and its commands exist."""

import re
from pathlib import Path

import pytest
import typer.main

from rock_perception.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / 'README.md', *sorted(ROOT.glob('docs/*.md'))]

each_page = pytest.mark.parametrize('page', PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r'^#+ (.*)', page.read_text('utf-8'), re.MULTILINE)
    return {re.sub(r'[^\w -]', '', heading).lower().replace(' ', '-') for heading in headings}


@each_page
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)\)', page.read_text('utf-8')):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f'{name}#{anchor}'


@each_page
def test_commands_have_the_options_that_are_shown(page):
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(r'rock-perception (\w+)([^`\n]*)', page.read_text('utf-8')):
        options = {option for parameter in commands[name].params for option in parameter.opts}
        assert set(re.findall(r'--[\w-]+', rest)) <= options, name + rest
