"""A stand-in for the little of tf2_ros that the nodes use: the latest transforms, and no history.

It keeps the real one's weakness: data that is ten seconds older than the newest is refused.
"""

import sys

from rock_perception.errors import InputError
from rock_perception.geometry.transforms import FrameTree, Link
from rock_perception.recordings.conversions import link_of, stamp_ns_of
from rock_perception.recordings.message_types import TF_MESSAGE, deserialize
from rock_perception.recordings.messages import tf_message


class TransformException(Exception):
    pass


class Buffer:
    def __init__(self):
        self.__tree, self.__moving_ns = FrameTree(), {}

    def set_transform(self, transform, authority):
        child, stamp_ns = transform.child_frame_id, stamp_ns_of(transform)
        newest_ns = self.__moving_ns.get(child, stamp_ns)
        if stamp_ns < newest_ns - 10**10:
            print('TF_OLD_DATA', file=sys.stderr)
        elif stamp_ns >= newest_ns and self.__add(transform):
            self.__moving_ns[child] = stamp_ns

    def set_transform_static(self, transform, authority):
        self.__add(transform)

    def clear(self):
        while self.__moving_ns:
            self.__tree.links.pop(self.__moving_ns.popitem()[0], None)

    def lookup_transform(self, target, source, time):
        assert time.nanoseconds == 0, 'the stand-in knows only the latest transforms'
        found = self.__tree.lookup(target, source)
        if found is None:
            raise TransformException(f'{target} and {source} are not connected')
        static = FrameTree()
        static.links = {
            c: link for c, link in self.__tree.links.items() if c not in self.__moving_ns
        }
        stamp_ns = (
            0 if static.lookup(target, source) is not None else max(self.__moving_ns.values())
        )
        message = tf_message([Link(target, source, found)], stamp_ns)
        return deserialize(message, TF_MESSAGE).transforms[0]

    def __add(self, transform):
        try:
            self.__tree.add(link_of(transform))
        except InputError:
            return False
        return True
