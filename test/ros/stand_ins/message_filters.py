"""A stand-in for the little of message_filters that the nodes use.

It keeps the real one's weakness: a full queue loses its smallest stamp, even the one just added.
"""


class SimpleFilter:
    def __init__(self):
        self._listeners = []

    def registerCallback(self, listener):
        self._listeners.append(listener)

    def signalMessage(self, *messages):
        for listener in self._listeners:
            listener(*messages)


class TimeSynchronizer(SimpleFilter):
    _slop_ns = 1

    def __init__(self, filters, queue_size, /):
        super().__init__()
        self.queues, self._size = [{} for _ in filters], queue_size
        for source, queue in zip(filters, self.queues, strict=True):
            source.registerCallback(lambda message, queue=queue: self._add(message, queue))

    def _add(self, message, queue):
        now_ns = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
        queue[now_ns] = message
        if len(queue) > self._size:
            queue.pop(min(queue))
        if all(self.queues):
            nearest = [min(each, key=lambda ns: abs(ns - now_ns)) for each in self.queues]
            if max(nearest) - min(nearest) < self._slop_ns:
                self.signalMessage(*map(dict.pop, self.queues, nearest))


class ApproximateTimeSynchronizer(TimeSynchronizer):
    def __init__(self, filters, queue_size, slop_s, /):
        super().__init__(filters, queue_size)
        self._slop_ns = slop_s * 10**9
