"""Single files, on a disk that has no room for them."""

import resource

import pytest

from rock_perception.files import explained, write_whole


def test_a_file_that_does_not_fit_is_named_and_the_earlier_one_stays(tmp_path):
    write_whole(path := tmp_path / 'target.pdf', b'earlier')
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError) as raised:
            write_whole(path, bytes(1000))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert explained(raised.value).startswith(f'{path}: File too large. Free some space')
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == b'earlier'
