"""Room for large messages between the processes on one machine."""

import os
import shutil
from pathlib import Path

from rock_perception.nodes.status import Level, Status

PROFILE = Path(__file__).with_name('fastdds.xml')
OLD_VARIABLE, NEW_VARIABLE = 'FASTRTPS_DEFAULT_PROFILES_FILE', 'FASTDDS_DEFAULT_PROFILES_FILE'
SHARED_MEMORY = Path('/dev/shm')
NEEDED_MB = 256  # the profile's segment for each node, driver and viewer


def shared_memory_status() -> Status:
    free_mb = shutil.disk_usage(SHARED_MEMORY).free >> 20 if SHARED_MEMORY.is_dir() else 0
    if free_mb >= NEEDED_MB:
        return Status(Level.OK, f'{free_mb} MB are free.')
    return Status(
        Level.WARN,
        f'{SHARED_MEMORY} has {free_mb} MB free, and without {NEEDED_MB} frames get lost. '
        'Run `fastdds shm clean`, or give the container --shm-size=1g.',
    )


def use_roomy_transport() -> None:
    """For this process and its children, unless the user has a profile of their own."""
    chosen = os.environ.get(OLD_VARIABLE) or os.environ.get(NEW_VARIABLE)
    if not chosen and shared_memory_status().level is Level.OK:
        is_old = os.environ.get('ROS_DISTRO') in ('humble', 'iron', 'jazzy')
        os.environ[OLD_VARIABLE if is_old else NEW_VARIABLE] = str(PROFILE)
