"""Photos and class masks on disk, as upright arrays."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from sceneparse.scene.objects import Pixels

ImageSource = str | os.PathLike[str] | Image.Image | NDArray[Any]
IMAGE_SUFFIXES = frozenset({".bmp", ".gif", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


def find_images(folder: Path) -> list[Path]:
    """The photos in a folder and its subfolders, sorted, without hidden files."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in IMAGE_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Image.Image]:
    """Opens an image file. A failure to decode it within the block is a ValueError that names the file."""
    with Path(path).open("rb") as file:
        try:
            yield Image.open(file)
        except UnidentifiedImageError as error:
            raise ValueError(f"{path}: not an image in a known format") from error
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise ValueError(f"{path}: cannot read the image: {error}") from error


def read_image(source: ImageSource) -> Pixels:
    """A file, PIL image or array as an upright (height, width, 3) RGB array. Transparency becomes white."""
    if isinstance(source, str | os.PathLike):
        with opened(source) as image:
            return read_image(image)
    image = ImageOps.exif_transpose(source) if isinstance(source, Image.Image) else _from_array(source)
    if image.mode.startswith("I"):
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.array(image.convert("RGB"))


def _from_array(source: NDArray[Any]) -> Image.Image:
    array = np.asarray(source)
    if (
        array.dtype != np.uint8
        or array.size == 0
        or array.shape[2:] not in ((), (3,), (4,))
        or array.ndim < 2
    ):
        raise ValueError(
            f"an image must be uint8 of shape (height, width[, 3 or 4]), got {array.dtype} {array.shape}"
        )
    return Image.fromarray(array)


def image_shape(path: Path) -> tuple[int, int]:
    """The upright (height, width) of an image file, from its header."""
    with opened(path) as image:
        turned = image.getexif().get(Image.ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        return image.size if turned else image.size[::-1]


def read_mask(path: Path, shape: tuple[int, int]) -> Pixels:
    """The (height, width) values of a palette or grey PNG, which must have its photo's `shape`."""
    with opened(path) as image:
        if image.mode not in ("P", "L", "1"):
            raise ValueError(f"{path}: a mask must be a palette or 8-bit grey image, not {image.mode}")
        mask = np.array(image).astype(np.uint8)
    if mask.shape != shape:
        raise ValueError(
            f"{path}: the mask is {mask.shape[1]}x{mask.shape[0]} but its photo is {shape[1]}x{shape[0]}"
        )
    return mask


def thumbnail(image: Pixels, side: int) -> Pixels:
    """The image, reduced so that its longer side is at most `side` pixels."""
    small = Image.fromarray(image)
    small.thumbnail((side, side))
    return np.array(small)
