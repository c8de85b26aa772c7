"""Pictures of masks, boxes and captions."""

import colorsys
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from unicodedata import normalize

import numpy as np
from anyascii import anyascii
from PIL import Image, ImageDraw, ImageFilter, ImageFont

from sceneparse.scene.description import Description, Mention
from sceneparse.scene.objects import Objects, Pixels

Colour = tuple[int, int, int]

_SMALLEST, _LARGEST = 640, 1600
_INK, _PAPER = (235, 235, 235), (28, 30, 34)
_DOUBT = (255, 90, 80)
_CAPTION_LINES = 12
# Hues in degrees and saturations, all light enough for black text. The first, for people, is far from skin.
_DISTINCT = ((195, 0.85), (48, 0.85), (320, 0.65), (110, 0.7), (22, 0.8), (265, 0.5), (160, 0.8), (355, 0.6))
_COMMONEST = ("person", "car", "chair", "diningtable", "dog", "bottle", "cat", "sofa", "couch")
# The usual fonts of Linux, Windows and macOS. Pillow's own, the last resort, has no accents.
_FONTS = ("DejaVuSans.ttf", "NotoSans-Regular.ttf", "segoeui.ttf", "Arial Unicode.ttf", "Arial.ttf")


def class_colours(names: Sequence[str]) -> dict[str, Colour]:
    """A bright colour for each class, in the order of `names`. The commonest get the most distinct."""

    def rarity(name: str) -> int:
        plain = name.replace(" ", "").lower()
        return _COMMONEST.index(plain) if plain in _COMMONEST else len(_COMMONEST) + (plain == "background")

    colours = {}
    for rank, name in enumerate(sorted(names, key=rarity)):
        hue, saturation = _DISTINCT[rank] if rank < len(_DISTINCT) else (rank * 137.5, 0.35 + rank % 3 / 6)
        red, green, blue = colorsys.hsv_to_rgb(hue / 360, saturation, 1)
        colours[name] = (round(red * 255), round(green * 255), round(blue * 255))
    return {name: colours[name] for name in names}


def voc_palette() -> Pixels:
    """(256, 3) PASCAL VOC's colours, which deal the bits of an index out to red, green and blue."""
    bits = (np.arange(256)[:, None] >> np.arange(9)) & 1
    return np.asarray((bits.reshape(256, 3, 3) * np.array([128, 64, 32])[:, None]).sum(1), dtype=np.uint8)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    for name in _FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)


@lru_cache(4096)
def _drawable(letter: str) -> str:
    """The letter, or its nearest in ASCII if the font would draw it as a box."""
    shapes = [bytes(_font(24).getmask(text)) for text in (letter, "\uffff")]
    return letter if shapes[0] != shapes[1] else anyascii(letter)


def _printable(text: str) -> str:
    return "".join(map(_drawable, normalize("NFC", text.encode(errors="replace").decode())))


def _text_size(picture: Image.Image) -> int:
    return max(max(picture.size) // 48, 12)


def canvas_size(size: tuple[int, int]) -> tuple[int, int]:
    """The (width, height) at which a photo of `size` is fit for looking at."""
    scale = min(max(*size, _SMALLEST), _LARGEST) / max(size)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def canvas(image: Pixels) -> tuple[Image.Image, float]:
    """The photo at a size fit for looking at, and the factor by which it was scaled."""
    size = canvas_size((image.shape[1], image.shape[0]))
    picture = Image.fromarray(image).resize(size, Image.Resampling.BICUBIC, reducing_gap=2)
    return picture, max(size) / max(image.shape[:2])


def draw_mask(picture: Image.Image, mask: Pixels, colours: Sequence[Colour]) -> None:
    """Tints and outlines each class but the background. The mask is stretched over the picture."""
    labels = Image.fromarray(mask).resize(picture.size, Image.Resampling.NEAREST)
    edge = np.asarray(labels.filter(ImageFilter.FIND_EDGES)) > 0
    edge[[0, -1]] = edge[:, [0, -1]] = False
    opacity = np.where(np.asarray(labels) > 0, np.where(edge, 255, 105), 0).astype(np.uint8)
    labels.putpalette([channel for colour in colours for channel in colour])
    picture.paste(labels.convert("RGB"), mask=Image.fromarray(opacity))


def draw_boxes(picture: Image.Image, objects: Objects, colours: Mapping[str, Colour], scale: float) -> None:
    """Draws boxes, each with a tag of its class and probability where one fits without hiding another."""
    draw, size = ImageDraw.Draw(picture), _text_size(picture)
    ranked = objects[np.argsort(-objects.scores, kind="stable")]
    for item in ranked:
        draw.rectangle(
            [edge * scale for edge in item.box], outline=colours[item.label], width=round(size / 8)
        )
    taken: list[tuple[float, float, float, float]] = []
    for item in ranked:
        text = f"{_printable(item.label)} {item.score:.0%}"
        width, height = draw.textlength(text, _font(size)) + size / 2, size * 1.35
        x0, y0, _, y1 = (edge * scale for edge in item.box)
        x = max(min(x0, picture.width - width), 0)
        for y in (y0 - height, y0, y1 - height, y1):
            free = not any(x < c and a < x + width and y < d and b < y + height for a, b, c, d in taken)
            if free and 0 <= y <= picture.height - height:
                taken.append((x, y, x + width, y + height))
                draw.rounded_rectangle(taken[-1], size // 5, colours[item.label])
                draw.text((x + size / 4, y + height / 2), text, (0, 0, 0), _font(size), "lm")
                break


def add_captions(
    picture: Image.Image,
    description: Description,
    colours: Mapping[str, Colour],
    doubted: Sequence[Mention] = (),
) -> Image.Image:
    """The picture above its captions, with mentions in their colours and `doubted` ones struck out."""
    size = _text_size(picture) + 2
    font, width = _font(size), max(picture.width, _SMALLEST // 2)
    words: list[tuple[float, int, str, Colour]] = []
    strokes: list[tuple[float, int, float]] = []
    line = -1
    for number, caption in enumerate(description.captions[:_CAPTION_LINES]):
        mentions = [m for m in description.mentions if m.caption == number]
        x, line = float(size), line + 1
        for word in re.finditer(r"\S+", caption):
            length = font.getlength(text := _printable(word[0]))
            if x > size and x + length > width - size:
                x, line = 2.0 * size, line + 1
            named = next((m for m in mentions if m.start < word.end() and word.start() < m.end), None)
            words.append((x, line, text, colours[named.label] if named and not named.negated else _INK))
            if named in doubted:
                strokes.append((x, line, length))
            x += length + font.getlength(" ")
    if not words:
        return picture
    pitch, lines = round(size * 1.4), min(line + 1, _CAPTION_LINES)
    page = Image.new("RGB", (width, picture.height + lines * pitch + size), _PAPER)
    page.paste(picture, ((width - picture.width) // 2, 0))
    draw = ImageDraw.Draw(page)
    for x, line, text, colour in words:
        if line < lines:
            draw.text((x, picture.height + size * 0.6 + line * pitch), text, colour, font)
    for x, line, length in strokes:
        y = picture.height + size * 1.25 + line * pitch
        draw.line((x, y, x + length, y), _DOUBT, round(size / 12))
    return page
