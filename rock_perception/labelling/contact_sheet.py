"""Pages of every mask over its image, with failures and the most doubtful first."""

import os
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np

from rock_perception.errors import InputError
from rock_perception.image_files import read_color, read_mask, write_image
from rock_perception.labelling.outcome import Outcome, Status
from rock_perception.pages.rendering import render_page

PER_PAGE = 120
PICTURE_PX = 800
NOT_ROCK_RGB, DOUBT_RGB = (0, 114, 255), (240, 228, 66)
TINT = 0.5
MARKER = '.rock_perception_label'  # shows that the folder is ours to write in


class ContactSheet:
    def __init__(self, out: Path) -> None:
        if out.exists() and not out.is_dir():
            raise InputError(f'{out} is a file. Choose another folder.')
        self._folder = out / 'contact_sheet'
        if not (self._folder / MARKER).exists() and any(self._folder.glob('*')):
            raise InputError(f'{self._folder} was not written by `label`. Choose another --out.')
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / MARKER).touch()

    def draw(self, image: Path, rgb: np.ndarray, rock: np.ndarray, doubtful: np.ndarray) -> None:
        picture = rgb.copy()
        for color, where in (NOT_ROCK_RGB, ~rock & ~doubtful), (DOUBT_RGB, doubtful):
            tint = np.column_stack([(1 - TINT) * np.eye(3), TINT * np.array(color)])
            cv2.copyTo(cv2.transform(rgb, tint), where.view(np.uint8), picture)
        scale = min(PICTURE_PX / max(rock.shape), 1)
        size = [max(round(side * scale), 1) for side in rock.shape[::-1]]
        write_image(self._picture_of(image), cv2.resize(picture, size, None, 0, 0, cv2.INTER_AREA))

    def refresh(self, image: Path, mask: Path) -> None:
        """Draws the picture again if it is missing, or older than its mask."""
        picture = self._picture_of(image)
        if not picture.exists() or picture.stat().st_mtime_ns < mask.stat().st_ctime_ns:
            rgb = read_color(image)
            rock = read_mask(mask, rgb.shape[1::-1])
            self.draw(image, rgb, rock, np.zeros_like(rock))

    def write(self, outcomes: list[Outcome], warnings: list[str]) -> Path:
        """Returns the first page."""
        rank = {Status.FAILED: 0, Status.USERS: 2, Status.NO_HINTS: 3}
        ordered = sorted(outcomes, key=lambda o: (rank.get(o.status, 1), -o.doubt))
        pages = [ordered[start : start + PER_PAGE] for start in range(0, len(ordered), PER_PAGE)]
        names = ['index.html', *(f'page-{n}.html' for n in range(2, len(pages) + 1))]
        for name, page in zip(names, pages, strict=True):
            render_page(
                Path(__file__).with_suffix('.html.jinja'),
                self._folder / name,
                outcomes=page,
                total=len(outcomes),
                warnings=warnings,
                names=names,
                this=name,
                Status=Status,
                picture=lambda image: quote(os.fsencode(self._picture_of(image).name)),
                colors={'Not rock': NOT_ROCK_RGB, 'Doubtful': DOUBT_RGB},
            )
        for stale in self._folder.glob('page-*.html'):
            if stale.name not in names and stale.stem.removeprefix('page-').isdigit():
                stale.unlink()
        return self._folder / names[0]

    def _picture_of(self, image: Path) -> Path:
        return self._folder / f'{image.stem}.jpg'
