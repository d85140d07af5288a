"""Reading the accumulator's event stacks."""

from typing import Any

import numpy as np

from rock_perception.errors import InputError
from rock_perception.events.stack import CHANNELS
from rock_perception.recordings.conversions import event_stack_of

NO_STACKS = "See the event_accumulator's diagnostics."


def stack_of(image: Any) -> np.ndarray:
    stack = event_stack_of(image)
    if len(stack) != CHANNELS:
        raise InputError(
            f'An event stack has {len(stack)} channels, not {CHANNELS}. '
            'Run every node from one release.'
        )
    return stack
