import array
from dataclasses import replace

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from scipy.spatial.transform import Rotation
from small_recordings import LENS, calibration_rows, shifted, stereo_rows, write_bag

from rock_perception.errors import InputError
from rock_perception.geometry.camera import Camera
from rock_perception.geometry.transforms import Link
from rock_perception.inference.stereo import Depth
from rock_perception.recordings import conversions, message_types as types, messages


def as_image(pixels):
    return types.deserialize(messages.image_message(pixels, 10**9 + 2, 'eye'), types.IMAGE)


def as_info(camera, baseline_m=0.0):
    data = messages.camera_info_message(camera, 0, 'eye', baseline_m)
    return types.deserialize(data, types.CAMERA_INFO)


@pytest.mark.parametrize(
    ('dtype', 'channels', 'encoding'),
    [('u1', (), 'mono8'), ('u1', (3,), 'rgb8'), ('u2', (), '16UC1'), ('f4', (), '32FC1')],
)
def test_images_come_back_unchanged(dtype, channels, encoding):
    pixels = np.random.default_rng(0).uniform(0, 255, (4, 10, *channels)).astype(dtype)[:, ::2]
    image = as_image(pixels)
    assert (image.encoding, conversions.stamp_ns_of(image)) == (encoding, 10**9 + 2)
    np.testing.assert_array_equal(conversions.pixels_of(image), pixels)


def test_event_stacks_are_interleaved():
    stack = np.arange(-60, 60, dtype=np.int8).reshape(6, 4, 5)
    image = types.deserialize(messages.event_stack_message(stack, 0, ''), types.IMAGE)
    assert (image.encoding, image.height, image.width, image.step) == ('8SC6', 4, 5, 30)
    np.testing.assert_array_equal(image.data[:6].view(np.int8), stack[:, 0, 0])
    np.testing.assert_array_equal(conversions.event_stack_of(image), stack)


def test_reads_padded_big_endian_rows_from_an_rclpy_buffer():
    data = array.array('B', bytes.fromhex('03e8 0000 eeee 0fa0 0001 eeee'))
    image = replace(as_image(np.zeros((2, 2), 'u2')), is_bigendian=1, step=6, data=data)
    np.testing.assert_allclose(
        conversions.depth_m_of(image, 0.001), [[1, np.nan], [4, 0.001]], 1e-6
    )


def test_float_depth_is_in_metres_whatever_the_scale():
    image = as_image(np.float32([[1, 0, np.inf, -1]]))
    np.testing.assert_array_equal(conversions.depth_m_of(image, 0.00025), [[1, *[np.nan] * 3]])


def test_colour_becomes_rgb():
    image = replace(as_image(np.uint8([[[1, 2, 3]]])), encoding='bgr8')
    assert conversions.rgb_of(image).tolist() == [[[3, 2, 1]]]


@pytest.mark.parametrize('fault', [{'height': 3}, {'width': 9}, {'encoding': 'yuv422'}])
def test_refuses_images_that_make_no_sense(fault):
    with pytest.raises(InputError):
        conversions.pixels_of(replace(as_image(np.zeros((2, 2), 'u1')), **fault))


def test_camera_info_carries_the_lens_and_the_baseline():
    lens = replace(LENS, model='equidistant', distortion=(0.1, 0.2, 0.3, 0.4))
    assert conversions.camera_of(as_info(lens)) == lens
    assert as_info(LENS, 0.1).p.tolist() == [60, 0, 32, -6, 0, 60, 24, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ('camera', 'reason'),
    [
        (Camera(346, 260, 0, 0, 0, 0), 'uncalibrated'),
        (Camera(346, 260, 346, 346, 173, 130), 'driver invents'),
        (replace(LENS, cx=np.nan), 'NaN'),
        (replace(LENS, distortion=(np.inf, 0, 0, 0, 0)), 'NaN'),
        (replace(LENS, model='double_sphere'), 'double_sphere'),
        (replace(LENS, distortion=(0.1,) * 8), '8 coefficients'),
        (replace(LENS, width=10**6), '1000000x48'),
        (replace(LENS, cy=480), 'outside the image'),
    ],
)
def test_says_why_a_camera_info_is_no_calibration(camera, reason):
    with pytest.raises(InputError, match=reason):
        conversions.camera_of(as_info(camera))


def test_transforms_come_back_unchanged():
    pose = shifted(1, 2, 3)
    pose[:3, :3] = Rotation.from_rotvec((0.3, -1, 2)).as_matrix()
    data = messages.tf_message([Link('/a', '/b', pose)], 0)
    (stamped,) = types.deserialize(data, types.TF_MESSAGE).transforms
    link = conversions.link_of(stamped)
    assert (link.parent, link.child) == ('a', 'b')
    np.testing.assert_allclose(link.parent_from_child, pose, atol=1e-12)
    stamped.transform.rotation.w = np.nan
    with pytest.raises(InputError, match='from a to b'):
        conversions.link_of(stamped)


def test_disparity_and_points_describe_the_same_roof():
    disparity_px = np.full((48, 64), 3, np.float32)
    disparity_px[0, 0] = np.nan
    depth = Depth(disparity_px, disparity_px, 60.0, 0.1, 16)
    image = types.deserialize(messages.disparity_message(depth, 0, ''), types.DISPARITY_IMAGE)
    sent_px = conversions.pixels_of(image.image)
    assert sent_px[0, 0] < image.min_disparity
    assert image.f * image.t / sent_px[1, 1] == pytest.approx(2)
    cloud = types.deserialize(
        messages.points_message(depth.depth_m, LENS, 0, ''), types.POINT_CLOUD
    )
    assert (cloud.point_step, cloud.row_step) == (12, 12 * 64)
    points = cloud.data.view('<f4').reshape(cloud.height, cloud.width, 3)
    assert np.isnan(points[0, 0]).all()
    np.testing.assert_allclose(points[9, 62], (1, -0.5, 2), 1e-5)


def test_a_bag_opens_in_the_reference_mcap_reader_and_latches_static_tf(tmp_path):
    rows = calibration_rows() + stereo_rows()
    bag = write_bag(tmp_path / 'bag', rows)
    with (bag / 'bag.mcap').open('rb') as file:
        found = [
            (c.topic, s.name, m.log_time, m.data) for s, c, m in make_reader(file).iter_messages()
        ]
    assert sorted(found) == sorted(rows)
    facts = yaml.safe_load((bag / 'metadata.yaml').read_text())['rosbag2_bagfile_information']
    topics = {
        t['topic_metadata']['name']: t['topic_metadata'] for t in facts['topics_with_message_count']
    }
    # Humble needs the profiles as text, with numbers for the policies; 1 is transient local.
    assert yaml.safe_load(topics['/tf_static']['offered_qos_profiles'])[0]['durability'] == 1
