import cv2
import numpy as np
import pytest
from PIL import Image

from rock_perception import image_files
from rock_perception.errors import InputError
from rock_perception.image_files import images_in, read_color, read_grey, read_mask, write_image

MASK = np.zeros((24, 40), bool)
MASK[3:15, 5:22] = True
GREY = MASK * np.uint8(255)
PHOTO = np.random.default_rng(0).integers(40, 200, (24, 40, 3), np.uint8)
MASKS = {
    'grey.png': GREY,
    'grey.jpg': GREY,
    'grey.bmp': GREY,
    'ones.png': GREY // 255,
    'rgb.png': np.dstack([GREY] * 3),
    'dark red.png': np.dstack([0 * GREY, 0 * GREY, GREY // 2]),
    'deep.png': MASK * np.uint16(65535),
    'deep 255.png': MASK * np.uint16(255),
    'deep ones.png': MASK * np.uint16(1),
    'deep rgb ones.png': np.dstack([MASK * np.uint16(1)] * 3),
    'real.tif': MASK.astype(np.float32),
    'opaque.png': np.dstack([GREY, GREY, GREY, GREY | 255]),
    'white on nothing.png': np.dstack([GREY | 255] * 3 + [GREY]),
    'black on nothing.png': np.dstack([0 * GREY] * 3 + [GREY]),
    'cut-out.png': np.dstack([PHOTO, GREY]),
}


@pytest.mark.parametrize('name', MASKS)
def test_a_mask_reads_the_same_however_it_was_saved(tmp_path, name):
    cv2.imwrite(str(tmp_path / name), MASKS[name])
    assert np.array_equal(read_mask(tmp_path / name, (40, 24)), MASK)


def test_palette_and_one_bit_masks(tmp_path):
    indexed = Image.fromarray(GREY // 255)
    indexed.putpalette([0, 0, 0, 128, 0, 0])
    for image in indexed, Image.fromarray(MASK):
        image.save(tmp_path / 'mask.png')
        assert np.array_equal(read_mask(tmp_path / 'mask.png'), MASK)


@pytest.mark.parametrize(
    ('pixels', 'cause'),
    [
        (PHOTO, 'not a mask'),
        (PHOTO[..., 0] % 4, 'not a mask'),
        (np.dstack([GREY, ~GREY, 0 * GREY]), 'not a mask'),
        (np.dstack([~GREY] * 3 + [GREY]), 'either could be'),
        (GREY[:20], 'is 40x20, but its image is 40x24'),
        (GREY.T, 'Turn it'),
    ],
)
def test_what_is_no_mask_of_this_image_is_refused_by_name(tmp_path, pixels, cause):
    write_image(tmp_path / 'odd.png', pixels)
    with pytest.raises(InputError, match=rf'odd\.png.*{cause}'):
        read_mask(tmp_path / 'odd.png', (40, 24))


def test_pixels_come_back_as_written_and_nothing_else_is_left(tmp_path):
    write_image(tmp_path / 'Dach ü.png', PHOTO)
    assert np.array_equal(np.array(Image.open(tmp_path / 'Dach ü.png')), PHOTO)
    assert np.array_equal(read_color(tmp_path / 'Dach ü.png'), PHOTO)
    write_image(tmp_path / 'Dach ü.png', PHOTO[..., 0] * np.uint16(257))
    assert np.array_equal(read_grey(tmp_path / 'Dach ü.png'), PHOTO[..., 0])
    assert len(list(tmp_path.iterdir())) == 1


def test_a_photograph_is_turned_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(GREY)).save(tmp_path / 'phone.jpg', exif=exif)
    assert np.array_equal(read_color(tmp_path / 'phone.jpg')[..., 0] > 127, MASK)


@pytest.mark.parametrize('suffix', ['.png', '.jpg', '.bmp'])
def test_a_file_that_was_cut_short_is_refused(tmp_path, suffix):
    whole, path = image_files.encode_image(PHOTO, suffix), tmp_path / f'cut{suffix}'
    for length in range(0, len(whole) - 40, 97):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match='cut'):
            read_color(path)


def test_too_many_pixels_are_refused_before_decoding(tmp_path):
    (tmp_path / 'vast.pgm').write_bytes(b'P5 9000 9000 255\n')
    with pytest.raises(InputError, match='million pixels'):
        read_color(tmp_path / 'vast.pgm')


def test_listing_a_folder(tmp_path):
    with pytest.raises(InputError, match='no images'):
        images_in(tmp_path)
    for name in 'b.JPG', 'a.1.png', '._b.JPG', 'notes.txt':
        (tmp_path / name).touch()
    assert [path.name for path in images_in(tmp_path)] == ['a.1.png', 'b.JPG']
    (tmp_path / 'b.png').touch()
    with pytest.raises(InputError, match='same name'):
        images_in(tmp_path)
