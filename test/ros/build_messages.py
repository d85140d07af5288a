"""Builds real type support for the messages that ROS's wheels lack, into the wheels' own venv."""

import os
import re
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import numpy as np

# The wheels' CMake files name the include folders of the machine that built them.
INCLUDES = {
    r'/opt/python/[^;"]*/include/python[\d.]+': sysconfig.get_path('include'),
    r'/opt/python/[^;"]*/numpy/_?core/include': np.get_include(),
}

for path in Path(sys.prefix).glob('share/*/cmake/*.cmake'):
    text = mended = path.read_text()
    for theirs, ours in INCLUDES.items():
        mended = re.sub(theirs, ours, mended)
    if mended != text:
        path.unlink()  # an installer may have linked it to its cache
        path.write_text(mended)

os.environ.update(AMENT_PREFIX_PATH=sys.prefix, CMAKE_PREFIX_PATH=sys.prefix)
os.environ['PATH'] = f'{sysconfig.get_path("scripts")}:{os.environ["PATH"]}'
for package in sorted(Path(__file__).with_name('messages').iterdir()):
    with tempfile.TemporaryDirectory() as build:
        options = f'-DCMAKE_INSTALL_PREFIX={sys.prefix}', f'-DPython3_EXECUTABLE={sys.executable}'
        for command in (
            ['cmake', '-S', package, '-B', build, '-DBUILD_TESTING=OFF', '-Wno-dev', *options],
            ['cmake', '--build', build, '--target', 'install', '--parallel', str(os.cpu_count())],
        ):
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
