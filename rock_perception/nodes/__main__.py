"""`python -m rock_perception.nodes NAME` runs a node from a source tree."""

import sys

from rock_perception.nodes import programs

getattr(programs, sys.argv.pop(1))()
