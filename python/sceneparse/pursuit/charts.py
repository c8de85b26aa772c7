"""Line charts."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw, ImageFont

_SIZE = np.array([1280, 880])  # Drawn at twice the final size, for smooth lines.
_LOW, _HIGH = np.array([140, 760]), np.array([1230, 90])
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555", "#56b4e9")


def _ticks(largest: float) -> np.typing.NDArray[np.float64]:
    """Round numbers from 0 to at least `largest`."""
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(largest / 7))
    step = steps[steps >= largest / 7][0]
    return np.asarray(np.arange(np.ceil(largest / step - 1e-9) + 1) * step)


def line_chart(lines: Mapping[str, ArrayLike], title: str, x_label: str) -> Image.Image:
    """A chart of named lines, each (points, 2), on axes that start at 0."""
    points = {name: np.reshape(line, (-1, 2)) for name, line in lines.items()}
    largest = np.vstack([[1, 1], *points.values()]).max(0)
    xs, ys = _ticks(largest[0]), _ticks(largest[1])
    picture = Image.new("RGB", tuple(_SIZE.tolist()), "white")
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(28)

    def at(values: ArrayLike) -> list[float]:
        return list((_LOW + np.divide(values, [xs[-1], ys[-1]]) * (_HIGH - _LOW)).ravel().tolist())

    for x in xs:
        draw.line(at([[x, 0], [x, ys[-1]]]), "#e2e2e2", 2)
        draw.text((at([x, 0])[0], _LOW[1] + 14), f"{x:g}", "black", font, "mt")
    for y in ys:
        draw.line(at([[0, y], [xs[-1], y]]), "#e2e2e2", 2)
        draw.text((_LOW[0] - 14, at([0, y])[1]), f"{y:g}", "black", font, "rm")
    draw.text((_LOW[0], 40), title, "black", font, "lm")
    draw.text(((_LOW[0] + _HIGH[0]) / 2, _SIZE[1] - 40), x_label, "black", font, "mm")
    for index, (name, line) in enumerate(points.items()):
        colour = _COLOURS[index % len(_COLOURS)]
        if len(line) > 1:
            draw.line(at(line), colour, 5, "curve")
        if len(points) > 1:
            corner = (_HIGH[0] - 14, _HIGH[1] + 28 + 36 * index)
            draw.text(corner, name, colour, font, "rm", stroke_width=4, stroke_fill="white")
    return picture.reduce(2)
