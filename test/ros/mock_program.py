"""Plays any program that a launch file starts, and writes down how ROS understood its arguments."""

import json
import os
import sys
from pathlib import Path

import rclpy
from rclpy.utilities import remove_ros_args

rclpy.init()
node = rclpy.create_node('mock', automatically_declare_parameters_from_overrides=True)
folder, name, *arguments = remove_ros_args(sys.argv)[1:]
record = {
    'name': name,
    'arguments': arguments,
    'namespace': node.get_namespace(),
    'node': node.get_name(),
    'parameters': {key: p.value for key, p in node.get_parameters_by_prefix('').items()},
    'tf': [node.resolve_topic_name(topic) for topic in ('/tf', '/tf_static')],
    'profile': os.environ.get('FASTRTPS_DEFAULT_PROFILES_FILE'),
}
draft = Path(folder, f'{os.getpid()}.draft')
draft.write_text(json.dumps(record))
draft.rename(draft.with_suffix('.json'))
node.destroy_node()
rclpy.shutdown()
