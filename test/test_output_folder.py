import shutil
import subprocess
import sys

import pytest

from rock_perception.errors import InputError
from rock_perception.output_folder import output_folder


def produce(out, text, command='process', **options):
    with output_folder(out, command, **options) as folder:
        (folder / 'part').mkdir()
        (folder / 'part/result').write_text(text)


@pytest.fixture
def out(tmp_path):
    produce(tmp_path / 'out', 'first')
    return tmp_path / 'out'


def test_replaces_results_only_when_asked(out):
    with pytest.raises(InputError, match='--overwrite'):
        produce(out, 'second')
    assert (out / 'part/result').read_text() == 'first'
    produce(out, 'second', overwrite=True)
    assert (out / 'part/result').read_text() == 'second'
    assert list(out.parent.iterdir()) == [out]


def test_never_replaces_what_another_command_wrote(out):
    for overwrite in False, True:
        with pytest.raises(InputError, match='written by `process`'):
            produce(out, 'second', 'simulate', overwrite=overwrite)
    assert (out / 'part/result').read_text() == 'first'


def test_a_failed_run_leaves_nothing_and_harms_nothing(out):
    with pytest.raises(KeyboardInterrupt), output_folder(out, 'process', True) as folder:
        (folder / 'half').touch()
        raise KeyboardInterrupt
    assert (out / 'part/result').read_text() == 'first'
    assert list(out.parent.iterdir()) == [out]


def test_never_deletes_a_users_file(out):
    with pytest.raises(InputError, match='notes'), output_folder(out, 'process', True):
        (out / 'part/notes').write_text('written during the run')
    with pytest.raises(InputError, match='not one of our results'):
        produce(out / 'part', 'second', overwrite=True)
    with pytest.raises(InputError, match='is a file'):
        produce(out / 'part/notes', 'second', overwrite=True)
    assert (out / 'part/notes').exists()


def test_never_deletes_the_input_even_through_a_link(out):
    link = out.with_name('link')
    link.symlink_to(out / 'part')
    with pytest.raises(InputError, match='holds the input'):
        produce(out, 'second', overwrite=True, inputs=[link])


def test_takes_an_empty_folder_unless_it_is_the_current_one(tmp_path, monkeypatch):
    (tmp_path / 'empty').mkdir()
    produce(tmp_path / 'empty', 'first')
    monkeypatch.chdir(tmp_path / 'empty')
    with pytest.raises(InputError, match='in use'):
        produce(tmp_path / 'empty', 'second', overwrite=True)


@pytest.mark.parametrize('renames', [0, 1, 2])
def test_a_kill_at_any_step_leaves_the_earlier_results_or_the_new_ones(out, renames):
    script = f"""
import os, pathlib
from rock_perception.output_folder import output_folder
steps, rename = iter([True] * {renames}), pathlib.Path.rename
pathlib.Path.rename = lambda *paths: rename(*paths) if next(steps, False) else os._exit(9)
with output_folder(pathlib.Path({str(out)!r}), 'process', True) as folder:
    (folder / 'result').write_text('second')
"""
    assert subprocess.run([sys.executable, '-c', script]).returncode == 9
    (unfinished,) = out.parent.glob('out.unfinished-*')
    shutil.rmtree(unfinished)
    kept = {path.read_text() for path in out.parent.rglob('result')}
    assert kept == ({'first', 'second'} if renames == 2 else {'first'})
    assert out.exists() == (renames != 1)
