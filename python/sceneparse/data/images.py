"""Photos from files, arrays and tensors, as upright RGB arrays."""

import io
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pillow_heif
from numpy.typing import ArrayLike, NDArray
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from sceneparse.data.files import walk
from sceneparse.scene.objects import Pixels, as_array

ImageSource = str | os.PathLike[str] | Image.Image | ArrayLike

MAX_PIXELS = 175_000_000
IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"}
    | {".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)

_MASK_FOLDERS = frozenset(
    {"annotations", "labels", "mask", "masks", "segmentationclass", "segmentationobject"}
)
_RESULT_ENDINGS = (
    (".overlay.png", ".mask.png"),
    (".detections.png", ".table.png", ".entropy.png", ".questions.gif"),
    (".window.png",),
)
_MASK_ENDING = re.compile(r"[._-]mask$", re.IGNORECASE)

pillow_heif.register_heif_opener()


def find_images(folder: Path) -> list[Path]:
    """The photos in a folder and its subfolders, sorted, without hidden files, masks and our own results."""
    return list(find_images_and_masks(folder))


def find_images_and_masks(folder: Path) -> dict[Path, Path | None]:
    """Each photo under a folder, and its mask: `NAME_mask.png`, or `NAME.png` in a folder such as `masks`."""
    photos: dict[Path, Path | None] = {}
    masks = []
    for path in walk(folder):
        if path.suffix.lower() not in IMAGE_SUFFIXES or _is_result(path):
            continue
        folders = {part.lower() for part in path.parts[len(folder.parts) : -1]}
        if path.suffix.lower() == ".png" and (folders & _MASK_FOLDERS or _MASK_ENDING.search(path.stem)):
            masks.append(path)
        else:
            photos[path] = None
    by_stem: dict[str, list[Path]] = {}
    for path in photos if masks else ():
        by_stem.setdefault(path.stem, []).append(path)
    for mask in masks:
        # Among photos of one name, a mask belongs to the one with most folder names in common.
        if owners := by_stem.get(mask.stem) or by_stem.get(_MASK_ENDING.sub("", mask.stem)):
            owner = min(owners, key=lambda path: len(set(path.parent.parts) ^ set(mask.parent.parts)))
            photos[owner] = photos[owner] or mask
        elif not mask.name.endswith(".mask.png"):
            photos[mask] = None
    return dict(sorted(photos.items()))


def _is_result(path: Path) -> bool:
    """Whether a picture was written by `parse` or `pursue`, which always write the first of their set."""
    return any(
        path.name.endswith(ending) and path.with_name(path.name.removesuffix(ending) + endings[0]).exists()
        for endings in _RESULT_ENDINGS
        for ending in endings
    )


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[Image.Image]:
    """Opens an image file. A failure to decode it within the block is a ValueError that names the file."""
    limit = f"more pixels than the limit of {MAX_PIXELS:,}"
    with Path(path).open("rb") as file:
        try:
            with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
                image = Image.open(file)
            if image.width * image.height > MAX_PIXELS:
                raise ValueError(limit)
            yield image
        except UnidentifiedImageError as error:
            raise ValueError(f"{path}: not an image in a known format") from error
        except Image.DecompressionBombError as error:
            raise ValueError(f"{path}: cannot read the image: {limit}") from error
        except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
            raise ValueError(f"{path}: cannot read the image: {error}") from error


def read_image(source: ImageSource) -> Pixels:
    """A file, PIL image, array or tensor as an upright (height, width, 3) RGB array.

    Arrays are grey, RGB or RGBA, with channels last or first, and hold 8-bit or 16-bit integers, or floats
    from 0 to 1 or to 255. Transparency becomes white.
    """
    if isinstance(source, str | os.PathLike):
        with opened(source) as image:
            ImageOps.exif_transpose(image, in_place=True)
            return np.array(_rgb(image))
    image = ImageOps.exif_transpose(source) if isinstance(source, Image.Image) else _from_array(source)
    return np.array(_rgb(image))


def read_preview(path: Path, side: int) -> Image.Image:
    """The upright photo with its longer side at most `side`. A JPEG is decoded at only the size needed."""
    with opened(path) as image:
        scale = side / max(image.size)
        image.draft(None, (int(image.width * scale) + 1, int(image.height * scale) + 1))
        small = _rgb(ImageOps.exif_transpose(image))
    small.thumbnail((side, side))
    return small


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":
        return Image.fromarray(_eight_bit(np.asarray(image))).convert("RGB")
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        try:
            inks = ImageCms.ImageCmsProfile(io.BytesIO(profile))
            return (
                ImageCms.profileToProfile(image, inks, ImageCms.createProfile("sRGB"), outputMode="RGB")
                or image
            )
        except (OSError, ImageCms.PyCMSError):
            pass  # Converters often leave the RGB original's profile behind.
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _eight_bit(array: NDArray[Any]) -> Pixels:
    if array.dtype == np.uint8:
        return array
    low, high = float(array.min()), float(array.max())
    if array.dtype.kind in "fb":
        # Resampling overshoots a little.
        if (-0.2 <= low <= high <= 1.5) or (-50 <= low <= high <= 305 and high > 5):
            return np.asarray((array * np.float32(255 if high <= 1.5 else 1)).clip(0, 255).round(), np.uint8)
    elif 0 <= low <= high <= 65535:
        return np.asarray(array >> 8 if high > 255 else array, np.uint8)
    raise ValueError(
        f"pixel values run from {low:g} to {high:g}, not from 0 to 1 or to 255; are they normalised?"
    )


def _from_array(source: Any) -> Image.Image:
    array, tensor = as_array(source), hasattr(source, "detach")
    given = f"{array.dtype} {array.shape}"
    if array.ndim == 4 and len(array) == 1:
        array = array[0]
    if array.ndim == 2:
        array = array[..., None]
    elif array.ndim == 3 and len(array) in (1, 3, 4) and (tensor or array.shape[2] > 4):
        array = np.moveaxis(array, 0, 2)
    if array.ndim != 3 or array.size == 0 or array.shape[2] > 4 or array.dtype.kind not in "biuf":
        raise ValueError(
            f"an image must be numbers of shape (height, width) with 1 to 4 channels, got {given}"
        )
    if array.size // array.shape[2] > MAX_PIXELS:
        raise ValueError(f"the image has more pixels than the limit of {MAX_PIXELS:,}: {given}")
    return Image.fromarray(_eight_bit(array[..., 0] if array.shape[2] == 1 else array))


def orientation(image: Image.Image) -> int:
    """The EXIF orientation: 1 is upright, and 5 to 8 swap width and height."""
    return int(image.getexif().get(ExifTags.Base.Orientation) or 1)


def image_shape(path: Path) -> tuple[int, int]:
    """The upright (height, width) of an image file, from its header."""
    with opened(path) as image:
        # Pillow already gives the upright size of a TIFF.
        turned = image.format != "TIFF" and orientation(image) in (5, 6, 7, 8)
        return image.size if turned else image.size[::-1]


def check_shape(found: tuple[int, ...], photo: tuple[int, ...], what: str) -> None:
    """Refuses annotations, called `what`, of another (height, width) than the upright photo's."""
    if found != photo:
        hint = "; was it drawn without the photo's EXIF rotation?" if found == photo[::-1] else ""
        raise ValueError(f"{what} is {found[1]}x{found[0]} but its photo is {photo[1]}x{photo[0]}{hint}")


def thumbnail(image: Pixels, side: int) -> Pixels:
    """The image, reduced so that its longer side is at most `side` pixels."""
    small = Image.fromarray(image)
    small.thumbnail((side, side))
    return np.array(small)
