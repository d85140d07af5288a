"""One difficulty at a time, on otherwise ordinary simulated roofs that no recipe trains on."""

from unittest.mock import patch

import cv2
import numpy as np
from roof_views import DURATION_S, views_of
from scipy import ndimage
from tables import print_table

from rock_perception.classes import Surface
from rock_perception.simulation.canvas import Finish, Shape, paint
from rock_perception.simulation.scenario import FIRST_UNSEEN_SEED, Scenario
from rock_perception.simulation.world import World

SEEDS = range(FIRST_UNSEEN_SEED + 1000, FIRST_UNSEEN_SEED + 1006)
NEAR_A_STEP_PX = 10


def views(ticks=(10, 14, 17), seeds=SEEDS, **changes):
    scenarios = (Scenario(**{'seed': s, 'duration_s': DURATION_S, **changes}) for s in seeds)
    return [view for scenario in scenarios for view in views_of(World(scenario), ticks)]


def pooled(views, values, where):
    return np.concatenate([values(view)[where(view)] for view in views])


def called_rock(views, *kinds):
    masks = pooled(
        views, lambda v: v.result.segmentation.rock_mask, lambda v: np.isin(v.truth.surface, kinds)
    )
    return np.mean(masks > 0)


def holes_found(views):
    """Of the patches of rock that a strap encloses, the share whose middle is called rock."""
    found = []
    for view in views:
        strap, rock = (view.truth.surface == kind for kind in (Surface.STRAP, Surface.ROCK))
        holes, count = ndimage.label(ndimage.binary_fill_holes(strap) & rock)
        for hole in (holes == index for index in range(1, count + 1)):
            if 20 < hole.sum() < 300:
                middle = np.rint(ndimage.center_of_mass(hole)).astype(int)
                found.append(view.result.segmentation.rock_mask[tuple(middle)] > 0)
    return np.mean(found)


def add_chain(canvas, layer, grime):
    """Rings of steel, which are in no training scene."""
    start_m, angle = canvas.somewhere(0.3), canvas.rng.uniform(0, np.pi)
    for link in range(-8, 8):
        centre_m = start_m + 0.07 * link * np.array([np.cos(angle), np.sin(angle)])
        part = canvas.patch(centre_m, angle, (0.06, 0.04))
        off_m = abs(np.hypot(np.maximum(abs(part.along_m) - 0.02, 0), part.across_m) - 0.022)
        shape = Shape(Surface.OTHER, 0.008 - off_m, np.sqrt(np.maximum(0.008**2 - off_m**2, 0)))
        paint(canvas, layer, part, shape, Finish(0.2 * np.exp(0.2 * part.of(grime)), 0.2, 0.3))


def add_timber(canvas, layer, grime):
    """A plank with grain, which is in none either."""
    part = canvas.patch(canvas.somewhere(0.3), canvas.rng.uniform(0, np.pi), (0.7, 0.08))
    inside_m = np.minimum(0.7 - abs(part.along_m), 0.08 - abs(part.across_m))
    grain = 0.15 * np.sin(250 * part.across_m + 2 * part.of(grime)) + 0.05 * part.of(grime)
    paint(canvas, layer, part, Shape(Surface.OTHER, inside_m), Finish(0.4 * np.exp(grain), 0.3, 0))


def strange_objects(add):
    with patch('rock_perception.simulation.scene.add_object', add):
        return views(objects=2, cables=0)


def depth_figures(views, where=lambda view: True):
    error_px = pooled(views, lambda v: v.error_px, lambda v: v.truth.seen_by_both & where(v))
    return {
        'right': np.mean(error_px < 1),
        'none': np.mean(np.isnan(error_px)),
        'wrong': np.mean(error_px >= 1),
        'median_px': np.nanmedian(error_px),
    }


def of_kind(kind):
    return lambda view: view.truth.surface == kind


def near_a_step(view):
    disparity_px = view.focal_baseline / view.truth.depth_m
    jump = cv2.morphologyEx(disparity_px, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) > 1
    return ndimage.binary_dilation(jump, iterations=NEAR_A_STEP_PX)


def at_speed(views):
    steel = range(Surface.STRAP, len(Surface))
    unknown = pooled(views, lambda v: v.result.segmentation.classes, lambda v: v.truth.surface > 0)
    depth = depth_figures(views)
    return {
        'unknown': np.mean(unknown == 0),
        'not_rock_called_rock': called_rock(views, *steel),
        'no_depth': depth['none'],
        'wrong_depth': depth['wrong'],
    }


if __name__ == '__main__':
    near, far = views(range_m=1.5, strap_angle_deg=0), views(range_m=3.5)
    meshed, hanging = views(mesh=True, range_m=1.5), views(objects=3, cables=0)
    shares = {
        'Strap holes at 1.5 m': holes_found(near),
        'Straps at 1.5 m': called_rock(near, Surface.STRAP),
        'Straps at 3.5 m': called_rock(far, Surface.STRAP),
        'Mesh at 1.5 m': called_rock(meshed, Surface.MESH),
        'Cables at 1.5 m': called_rock(near + meshed, Surface.CABLE),
        'Chains, never trained on': called_rock(strange_objects(add_chain), Surface.OTHER),
        'Timber, never trained on': called_rock(strange_objects(add_timber), Surface.OTHER),
    }
    print_table('Masks', [(label, {'called_rock': share}) for label, share in shares.items()])
    ranges = {1: views(range_m=1, seeds=SEEDS[:3]), 3.5: far}
    ranges |= {range_m: views(range_m=range_m, seeds=SEEDS[:3]) for range_m in (6, 10)}
    print_table(
        'Depth',
        [
            ('Straps along the baseline', depth_figures(near, of_kind(Surface.STRAP))),
            ('A meshed roof', depth_figures(meshed)),
            ('Hanging objects', depth_figures(hanging, of_kind(Surface.OTHER))),
            ('Within 10 px of a 0.2 m step', depth_figures(views(step_m=0.2), near_a_step)),
            *((f'A roof at {m} m', depth_figures(seen)) for m, seen in ranges.items()),
        ],
    )
    moving = [(f'{px} px/s', views(speed_px_s=px, seeds=SEEDS[:3])) for px in (90, 30, 10, 3)]
    stop = {'pause_start_s': 0.5, 'pause_s': 9, 'duration_s': 1.05, 'seeds': SEEDS[:3]}
    moving.append(('The half second after a stop', views(range(15, 30), **stop)))
    print_table('Slowing', [(label, at_speed(seen)) for label, seen in moving])
