"""One small simulated rig, and faults that are done to it afterwards."""

from dataclasses import replace
from functools import cache

from scipy.spatial.transform import Rotation

from rock_perception.config import EventsConfig
from rock_perception.events.accumulator import EventAccumulator
from rock_perception.simulation.scenario import Scenario
from rock_perception.simulation.world import World

MS = 10**6
KNOCK_TICK, MENDED_TICK = 25, 50
SCENARIO = Scenario(
    seed=3, width=200, height=128, focal_px=250, vibration_px=0.1, dust=0, duration_s=2.5
)


@cache
def simulated():
    world = World(SCENARIO)
    return world, list(world.packets())


@cache
def watch(offset_ms=0, knock_deg=(0, 0, 0), swap=False):
    """Every frame. A knock turns the right camera about x, y and z, until it is mended."""
    world, packets = simulated()
    right = world.rectification.right
    turn = Rotation.from_rotvec(knock_deg, degrees=True).as_matrix()
    knocked = right.sensor.pixels_of(right.camera, turn @ right.rectified_from_optical)
    pair = replace(world.rectification, right=replace(right, sensor_pixels=knocked.copy()))
    accumulator, frames = EventAccumulator(EventsConfig(), pair), []
    for _, side, packet in packets:
        is_knocked = KNOCK_TICK <= len(frames) < MENDED_TICK
        pair.right.sensor_pixels[:] = knocked if is_knocked else right.sensor_pixels
        topic = {'left': 'right', 'right': 'left'}[side] if swap else side
        frames += accumulator.add(topic, packet.earlier(-offset_ms * MS * (side == 'right')))
    return frames
