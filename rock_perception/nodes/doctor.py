"""The doctor's checks of the install. They run where there is no ROS, and say so."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

from rock_perception.config import Config, load_config
from rock_perception.errors import InputError
from rock_perception.events.wire import EVENT_TYPES
from rock_perception.geometry.rig_file import load_rig
from rock_perception.inference.model import open_model
from rock_perception.nodes.color import cv_bridge_status
from rock_perception.nodes.status import Level, Status
from rock_perception.nodes.transport import shared_memory_status

Findings = Iterator[tuple[str, Status]]

ROS_MODULES = (
    'rclpy', 'tf2_ros', 'message_filters', 'sensor_msgs', 'stereo_msgs', 'diagnostic_msgs',
    'std_srvs', 'geometry_msgs', 'nav_msgs', 'visualization_msgs',
)  # fmt: skip
RIG_PACKAGES = ('dv_ros2_capture', 'realsense2_camera', 'robot_state_publisher', 'xacro')
LAST_L515_DRIVER = (4, 54)


@dataclass(frozen=True)
class Visit:
    """What the user gave the launch file, and how long to listen."""

    calibration: Path | None
    config: Path | None
    namespace: str
    frame_prefix: str
    remaps: list[str]
    seconds: float


def examine(visit: Visit) -> Findings:
    """Causes come before their effects."""
    ros = _ros_status()
    files = dict(_files(visit))
    yield 'ROS', ros
    if ros.level is Level.OK:
        yield 'event messages', _event_messages_status()
        yield 'cv_bridge', cv_bridge_status()
        yield 'shared memory', shared_memory_status()
        yield from _rig_packages()
    yield from files.items()
    if ros.level is Level.OK and not files.keys() & {'configuration', 'rig file'}:
        from rock_perception.nodes.doctor_node import listen

        yield from listen(visit)


def _ros_status() -> Status:
    missing = [module for module in ROS_MODULES if not find_spec(module)]
    if 'rclpy' in missing:
        remedy = 'Install ROS 2, and source /opt/ros/*/setup.bash and your workspace in this shell.'
        return Status(Level.ERROR, f'This Python cannot find rclpy. {remedy}')
    if missing:
        remedy = 'In the workspace, run: rosdep install --from-paths src --ignore-src'
        return Status(Level.ERROR, f'This Python cannot find {", ".join(missing)}. {remedy}')
    try:
        import rclpy.node  # noqa: F401
    except ImportError as error:
        remedy = 'Use the Python that ROS was built for, /usr/bin/python3.'
        return Status(Level.ERROR, f'rclpy does not load: {str(error).splitlines()[0]}. {remedy}')
    return Status(Level.OK, f'Found, in domain {os.environ.get("ROS_DOMAIN_ID") or 0}.')


def _event_messages_status() -> Status:
    packages = [msgtype.partition('/')[0] for msgtype in EVENT_TYPES]
    if found := [package for package in packages if find_spec(package)]:
        return Status(Level.OK, f'Found {", ".join(found)}.')
    remedy = "Build the camera driver's messages in your workspace, and source it."
    return Status(Level.ERROR, f'Neither {" nor ".join(packages)} is installed. {remedy}')


def _rig_packages() -> Findings:
    from ament_index_python import get_package_share_directory

    for package in RIG_PACKAGES:
        try:
            manifest = ElementTree.parse(Path(get_package_share_directory(package), 'package.xml'))
        except (LookupError, OSError):
            yield package, Status(Level.WARN, 'Not installed. Only rig.launch.xml needs it.')
            continue
        version = manifest.findtext('version', '').strip()
        status = Status(Level.OK, f'Version {version}.')
        if package == 'realsense2_camera' and _release(version) > LAST_L515_DRIVER:
            remedy = 'For one, build realsense2_camera 4.54.1 on librealsense 2.54.2, on Humble.'
            status = Status(Level.WARN, f'Version {version} cannot open an L515. {remedy}')
        yield package, status


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in version.split('.')[:2])


def _files(visit: Visit) -> Findings:
    """The configuration and the rig file are named only if they are wrong."""
    config = Config()
    try:
        config = load_config(visit.config) if visit.config else config
    except InputError as error:
        yield 'configuration', Status(Level.ERROR, str(error))
    try:
        if visit.calibration:
            load_rig(visit.calibration)
    except InputError as error:
        yield 'rig file', Status(Level.ERROR, str(error))
    for task, chosen in {
        'segmentation': config.segmentation.model,
        'color': config.segmentation.color_model,
        'stereo': config.stereo.model,
    }.items():
        try:
            open_model(task, chosen)
            yield f'{task} network', Status(Level.OK, 'It loads.')
        except InputError as error:
            yield f'{task} network', Status(Level.ERROR, str(error))
