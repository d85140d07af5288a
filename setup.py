"""Installs with pip, and with colcon as an ament_python package."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = 'rock_perception'
MANIFEST = ElementTree.parse('package.xml')
ROS_PROGRAMS = (
    'event_accumulator', 'l515_bridge', 'reprojection', 'segmentation', 'stereo_disparity',
    'roof_map', 'example_planner', 'when_ready',
)  # fmt: skip


def shared_files(*folders: str) -> list[tuple[str, list[str]]]:
    files = [path for folder in folders for path in sorted(Path(folder).rglob('*.*'))]
    return [(f'share/{NAME}/{path.parent}', [str(path)]) for path in files]


setup(
    name=NAME,
    version=MANIFEST.findtext('version'),
    description=MANIFEST.findtext('description'),
    license=MANIFEST.findtext('license'),
    python_requires='>=3.10',
    packages=find_packages(include=[NAME, f'{NAME}.*']),
    package_data={
        NAME: [
            'inference/weights/*.onnx',
            'learning/presets.yaml',
            'nodes/*.xml',
            '*/*.jinja',
        ],
    },
    data_files=[
        ('share/ament_index/resource_index/packages', [f'resource/{NAME}']),
        (f'share/{NAME}', ['package.xml']),
        *shared_files('launch', 'config', 'urdf'),
    ],
    install_requires=[
        'flatbuffers>=2.0',
        'jinja2>=3.0',
        'lz4>=3.1',
        'matplotlib>=3.5',
        'numba>=0.59',
        'numpy>=1.22',
        'onnxruntime>=1.17',
        'opencv-python-headless>=4.8',
        'pillow>=9.1',
        'pydantic>=2.5',
        'pymatting>=1.1.16,<1.2',
        'rich>=13',
        'rosbags>=0.11',
        'ruamel.yaml>=0.19',
        'scipy>=1.8',
        'trimesh>=4.0',
        'typer>=0.19',
        'zstandard>=0.19',
    ],
    extras_require={
        'train': ['torch>=2.9', 'onnx'],
        'test': [
            'dv-processing>=2.0',
            'hypothesis',
            'mcap',
            'pytest',
            'pyyaml',
            'setuptools>=70.1',
        ],
        'lint': ['import-linter', 'mypy', 'ruff'],
    },
    entry_points={
        'console_scripts': [
            f'rock-perception = {NAME}.cli.app:main',
            *(f'{program} = {NAME}.nodes.programs:{program}' for program in ROS_PROGRAMS),
        ],
    },
)
