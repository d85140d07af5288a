"""`rock-perception` in a process of its own, as users run it."""

import subprocess
import sys
import time
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import NamedTuple

# The kernel would count this process's memory as the child's too, so the child tells its own.
PROGRAM = """
import atexit, pathlib, sys
own, copy = pathlib.Path('/proc/self/status'), pathlib.Path(sys.argv.pop(1))
atexit.register(lambda: copy.write_text(own.read_text()))
from rock_perception.cli.app import main
main()
"""


class Run(NamedTuple):
    wall_s: float
    memory_mb: float  # at its peak
    noticed_s: float | None  # when `notice` first held


def run(*arguments, notice=lambda: False):
    with NamedTemporaryFile('r') as status, TemporaryFile('w+') as said:
        command = [sys.executable, '-c', PROGRAM, status.name, *map(str, arguments)]
        started_s, noticed_s = time.perf_counter(), None
        child = subprocess.Popen(command, stdout=said, stderr=said)
        while child.poll() is None:
            time.sleep(0.01)
            if noticed_s is None and notice():
                noticed_s = time.perf_counter() - started_s
        if child.returncode:
            said.seek(0)
            sys.exit(f'{arguments[0]} failed:\n{said.read()}')
        peak_kib = next(int(line.split()[1]) for line in status if line.startswith('VmHWM'))
    return Run(time.perf_counter() - started_s, peak_kib * 1024 / 1e6, noticed_s)
