import threading

from rock_perception.recordings.recording import Events
from rock_perception.replay.read_ahead import read_ahead


def test_the_way_to_the_first_events_is_read_where_ctrl_c_is_heard_and_the_rest_ahead():
    items, on_this_thread = ['tf', Events('left', None), 'image', Events('right', None)], []

    def read():
        for item in items:
            on_this_thread.append(threading.current_thread() is threading.main_thread())
            yield item

    assert list(read_ahead(read())) == items
    assert on_this_thread == [True, True, False, False]
