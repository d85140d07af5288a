"""A kernel that a rehearsal misses is compiled in mid-stream, which costs seconds of frames."""

import gc
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from drawn_roof import DrawnRoof
from flat_roof import FlatRoof
from numba.core.dispatcher import Dispatcher
from small_recordings import shifted

from rock_perception.config import Config
from rock_perception.events.packet import SIDES
from rock_perception.events.wire import decode_events
from rock_perception.geometry.rectification import rectify_pair
from rock_perception.nodes.warm_up import (
    BASELINE_M,
    DAVIS,
    rehearsal_stack,
    rehearse_accumulator,
    rehearse_memory,
    rehearse_roof_map,
)
from rock_perception.pipeline import Pipeline


def compiled():
    kernels = (each for each in gc.get_objects() if type(each) in Dispatcher.__subclasses__())
    return {(kernel.__name__, str(types)) for kernel in kernels for types in kernel.signatures}


def compiled_after_the_rehearsal():
    roof = FlatRoof()
    pipeline = Pipeline(Config(), rectify_pair(roof.lens, roof.lens, shifted(roof.baseline_m)))
    rehearse_accumulator()
    pipeline.segmenter(rehearsal_stack())
    pipeline.matcher(rehearsal_stack(), rehearsal_stack(), DAVIS.fx, BASELINE_M)
    rehearse_memory()
    rehearse_roof_map()
    rehearsed = compiled()
    assert (
        DrawnRoof().show().sites().sites and DrawnRoof().show(odom_from_camera=None).sites().sites
    )
    packets = [(s, decode_events(roof.events(s, i)[3])) for i in range(80) for s in SIDES]
    *_, last = (result for packet in packets for result in pipeline.add(*packet))
    assert rehearsed and last.segmentation.classes.any() and (last.depth.depth_m > 0).any()
    return compiled() - rehearsed


def test_real_events_need_no_kernel_that_the_rehearsal_missed():
    with ProcessPoolExecutor(1, get_context('spawn')) as fresh:
        assert fresh.submit(compiled_after_the_rehearsal).result() == set()
