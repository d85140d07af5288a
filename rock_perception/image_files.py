"""Images and masks as people save them. Pixels are upright, as a viewer shows them, and RGB."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from rock_perception.errors import InputError
from rock_perception.files import write_whole

SUFFIXES = ('.png', '.jpg', '.jpeg', '.bmp', '.tif', '.tiff', '.webp', '.pgm', '.ppm')
FORMATS = ('PNG', 'JPEG', 'BMP', 'TIFF', 'WEBP', 'PPM')
MAX_PIXELS = 64_000_000
MAX_MID_TONES = 0.4  # soft edges and JPEG ripples make some; a photograph is mostly these


def images_in(folder: Path) -> list[Path]:
    """A folder's images, sorted. No two share a stem, because stems pair images with masks."""
    images = files_by_stem(folder, SUFFIXES)
    if not images:
        raise InputError(
            f'{folder} holds no images. Name the folder that has the {", ".join(SUFFIXES)} files.'
        )
    return list(images.values())


def files_by_stem(folder: Path, suffixes: tuple[str, ...] = SUFFIXES) -> dict[str, Path]:
    """Leaves out hidden files, such as those that macOS puts beside each image."""
    if not folder.is_dir():
        raise InputError(f'{folder} is not a folder. Name one that holds images.')
    files: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() in suffixes and not path.name.startswith('.') and path.is_file():
            if twin := files.get(path.stem):
                raise InputError(f'{twin} and {path.name} have the same name. Rename one of them.')
            files[path.stem] = path
    return files


def read_color(path: Path) -> np.ndarray:
    return cv2.cvtColor(read_rgba(path), cv2.COLOR_RGBA2RGB)


def read_grey(path: Path) -> np.ndarray:
    return cv2.cvtColor(read_rgba(path), cv2.COLOR_RGBA2GRAY)


def read_mask(path: Path, size: tuple[int, int] | None = None) -> np.ndarray:
    """True where a mask is white, 1, coloured on black, or opaque among transparent pixels."""
    return as_mask(read_rgba(path, size), path)


def read_rgba(path: Path, size: tuple[int, int] | None = None) -> np.ndarray:
    """Eight bits a channel. `size` is the width and height that the file must have."""
    too_large = f'{path} has more than {MAX_PIXELS // 10**6} million pixels. Scale it down.'
    try:
        with Image.open(path, formats=FORMATS) as file:
            if file.width * file.height > MAX_PIXELS:
                raise InputError(too_large)
            pixels = _decode(file, path)
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except (OSError, ValueError, SyntaxError, cv2.error) as error:
        cause = getattr(error, 'strerror', None) or 'damaged, or not an image'
        raise InputError(f'{path}: {cause}. Give a whole PNG or JPEG file.') from error
    check_size(path, (pixels.shape[1], pixels.shape[0]), size)
    return pixels


def check_size(path: Path, found: tuple[int, int], size: tuple[int, int] | None) -> None:
    if size and found != tuple(size):
        remedy = 'Turn it as a viewer shows' if found == size[::-1] else 'Save it at the size of'
        raise InputError(
            f'{path} is {found[0]}x{found[1]}, but its image is {size[0]}x{size[1]}. '
            f'{remedy} the image.'
        )


def as_mask(rgba: np.ndarray, path: Path) -> np.ndarray:
    level, opaque = brightness(rgba), rgba[..., 3] > 127
    if opaque.all():
        return _bright(rgba, level, path)
    if not opaque.any() or _mid_tones(level[opaque], 255) > MAX_MID_TONES:
        return opaque  # a cut-out
    if level[opaque].max() > 127:
        return opaque & (level > 127)
    if level[~opaque].min() > 127:
        raise InputError(
            f'{path} is black where it is opaque and white where it is transparent, so either '
            'could be the mask. Save it as white on black.'
        )
    return opaque


def brightness(rgba: np.ndarray) -> np.ndarray:
    """The strongest channel, so that pure red or blue counts as much as white."""
    return np.maximum(np.maximum(rgba[..., 0], rgba[..., 1]), rgba[..., 2])


def write_image(path: Path, pixels: np.ndarray) -> None:
    """Takes grey, RGB or RGBA pixels, or a mask of booleans. The suffix chooses the format."""
    write_whole(path, encode_image(pixels, path.suffix))


def encode_image(pixels: np.ndarray, suffix: str = '.png') -> bytes:
    if pixels.dtype == bool:
        pixels = pixels * np.uint8(255)
    if pixels.ndim == 3 and pixels.shape[2] > 1:
        order = cv2.COLOR_RGB2BGR if pixels.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
        pixels = cv2.cvtColor(pixels, order)
    return cv2.imencode(suffix, pixels)[1].tobytes()


def _decode(file: Image.Image, path: Path) -> np.ndarray:
    is_deep_color = file.mode in ('RGB', 'RGBA') and ';16' in str(getattr(file, 'tile', ''))
    upright = ImageOps.exif_transpose(file)
    if upright.mode[0] in 'IF':
        return cv2.cvtColor(_eight_bits(np.asarray(upright)), cv2.COLOR_GRAY2RGBA)
    rgba = np.array(upright.convert('RGBA'))
    if is_deep_color:  # Pillow keeps only the high byte, which would blank a mask of 0 and 1
        deep = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        if deep is None:
            raise ValueError('OpenCV cannot decode it')
        rgba[..., :3] = _eight_bits(deep[..., ::-1])
    return rgba


def _eight_bits(values: np.ndarray) -> np.ndarray:
    """Small whole numbers stay as they are: they are a mask's levels, not a dark picture."""
    is_real, values = values.dtype.kind == 'f', np.nan_to_num(values)
    scale = 1 / 257 if values.max() > 255 else 255 if is_real and values.max() <= 1 else 1
    return np.rint(values * np.float32(scale)).clip(0, 255).astype(np.uint8)


def _bright(rgba: np.ndarray, level: np.ndarray, path: Path) -> np.ndarray:
    top = int(level.max())
    if not np.any((level > 0) & (level < top)):  # black and one level, however dark
        colors = np.ascontiguousarray(rgba).view(np.uint32)[level > 0]
        if not np.any(colors != colors[:1]):
            return level > 0
    elif top >= 64 and _mid_tones(level, top) <= MAX_MID_TONES:
        return level > (top + 1) // 2  # so a trimap's grey is not rock
    raise InputError(
        f'{path} has many shades or classes, so it is not a mask. Save it as white on black.'
    )


def _mid_tones(level: np.ndarray, top: int) -> float:
    return float(np.mean((level > 0.1 * top) & (level < 0.9 * top)))
