"""Pictures of a table scene, and its files."""

import os
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageEnhance, ImageFont

from sceneparse.data.files import replacing, write_json
from sceneparse.data.images import ImageSource, read_image, thumbnail
from sceneparse.data.results import file_digest
from sceneparse.pursuit.answers import Question
from sceneparse.pursuit.charts import line_chart
from sceneparse.pursuit.result import Table, TableScene
from sceneparse.scene.drawing import canvas, class_colours, draw_boxes
from sceneparse.scene.objects import Pixels

SUFFIXES = (".detections.png", ".table.png", ".entropy.png", ".questions.gif", ".json")

_SHOWN = 0.3
_TOP_VIEW = 720
_MARGIN = 40
_FRAMES = 60
_ANIMATION = 480


def _write(picture: Image.Image, text: str) -> None:
    font = ImageFont.load_default(max(picture.width // 36, 12))
    ImageDraw.Draw(picture).text((8, 6), text, "white", font, stroke_width=2, stroke_fill="black")


def _outline(table: Table) -> np.typing.NDArray[np.float64]:
    """(n, 3) homogeneous pixels along the table's edge."""
    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * table.size / 2
    edge = np.linspace(corners, np.roll(corners, -1, 0), 50, axis=1).reshape(-1, 2)
    return np.asarray(np.column_stack([edge, np.ones(len(edge))]) @ table.homography.T)


def draw_detections(image: Pixels, scene: TableScene) -> Image.Image:
    """The photo with the table's outline and the likelier objects."""
    picture, scale = canvas(image)
    if scene.table is None:
        _write(picture, "no table found")
        return picture
    points, draw = _outline(scene.table), ImageDraw.Draw(picture)
    for pair in np.stack([points[:-1], points[1:]], 1):
        if (pair[:, 2] > 0.02).all():
            draw.line((pair[:, :2] / pair[:, 2:] * scale).ravel().tolist(), "white", 2)
    draw_boxes(
        picture, scene.objects[scene.objects.scores >= _SHOWN], class_colours(list(scene.table.heat)), scale
    )
    return picture


def draw_table(image: Pixels, scene: TableScene, table: Table) -> Image.Image:
    """The table from above: the photo laid flat on it, the posterior's heat, and where each object stands."""
    per_metre = _TOP_VIEW / max(table.size)
    width, height = (round(side * per_metre) for side in table.size)
    to_table = np.array([[1, 0, -width / 2], [0, -1, height / 2], [0, 0, per_metre]]) / per_metre
    small = thumbnail(image, 1024)
    to_photo = (
        np.diag([small.shape[1] / scene.width, small.shape[0] / scene.height, 1])
        @ table.homography
        @ to_table
    )
    flat = Image.fromarray(small).transform(
        (width, height),
        Image.Transform.PERSPECTIVE,
        (to_photo / to_photo[2, 2]).ravel()[:8].tolist(),
        Image.Resampling.BILINEAR,
    )
    top = ImageEnhance.Brightness(flat.convert("L")).enhance(0.6).convert("RGB")
    colours = class_colours(list(table.heat))

    def paint(colour: tuple[int, int, int], opacity: np.typing.NDArray[np.float64]) -> None:
        mask = Image.fromarray((opacity[::-1] * 255).astype(np.uint8))
        top.paste(colour, mask=mask.resize(top.size, Image.Resampling.NEAREST))

    paint((52, 56, 64), np.isnan(next(iter(table.heat.values()))).astype(np.float64))
    for name, heat in table.heat.items():
        paint(colours[name], 1 - np.exp(-4 * np.nan_to_num(heat)))
    # Turn it so that the camera looks up the picture, as nearly as quarter turns allow.
    quarters = round(table.camera["yaw"] / (np.pi / 2))
    top = top.rotate(-90 * quarters, expand=True)
    places = scene.places @ np.linalg.matrix_power([[0, -1], [1, 0]], quarters % 4) * [per_metre, -per_metre]
    width, height = top.size
    picture = Image.new("RGB", (width + 2 * _MARGIN, height + 2 * _MARGIN), (28, 30, 34))
    picture.paste(top, (_MARGIN, _MARGIN))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(14)
    draw.rectangle([_MARGIN, _MARGIN, _MARGIN + width, _MARGIN + height], outline="white", width=2)
    for item, (x, y) in zip(scene.objects, places + np.divide(picture.size, 2), strict=True):
        if item.score >= _SHOWN:
            draw.ellipse([x - 6, y - 6, x + 6, y + 6], colours[item.label], "black", 2)
            draw.text(
                (x, y + 9),
                f"{item.label} {item.score:.0%}",
                colours[item.label],
                font,
                "mt",
                stroke_width=2,
                stroke_fill="black",
            )
    _write(picture, f"about {table.size[0]:g} x {table.size[1]:g} m; grey is outside the photo")
    return picture


def draw_question(image: Pixels, question: Question) -> Image.Image:
    """The photo, dimmed outside the window asked about."""
    picture, scale = canvas(image)
    return _spotlight(picture, question, scale)


def _spotlight(picture: Image.Image, question: Question, scale: float) -> Image.Image:
    x0, y0, x1, y1 = (round(edge * scale) for edge in question.box)
    box = (x0, y0, max(min(x1, picture.width), x0 + 1), max(min(y1, picture.height), y0 + 1))
    dimmed = ImageEnhance.Brightness(picture).enhance(0.45)
    dimmed.paste(picture.crop(box), box)
    ImageDraw.Draw(dimmed).rectangle(box, outline="white", width=2)
    return dimmed


def draw_questions(image: Pixels, scene: TableScene) -> list[Image.Image]:
    """The frames of an animation: the first questions one by one, then the rest in groups."""
    photo = Image.fromarray(thumbnail(image, _ANIMATION))
    scale, count = photo.width / scene.width, len(scene.queries)
    colours = class_colours(list(scene.table.heat) if scene.table else [])
    half = _FRAMES // 2
    framed = {*range(half), *np.linspace(half, max(count - 1, half), half).round().astype(int).tolist()}
    frames = []
    for index, (question, answer, _) in enumerate(scene.queries):
        said = [name for name, weight in answer.items() if weight >= 0.2]
        if index in framed:
            frames.append(_spotlight(photo, question, scale))
            _write(frames[-1], f"{index + 1} of {count}: {', '.join(said) or 'nothing'}")
        x, y = np.reshape(question.box, (2, 2)).mean(0) * scale
        colour = colours[max(said, key=answer.__getitem__)] if said else "white"
        ImageDraw.Draw(photo).ellipse([x - 3, y - 3, x + 3, y + 3], colour, "black")
    frames.append(draw_detections(image, scene).resize(photo.size, Image.Resampling.LANCZOS))
    return [frame.quantize(method=Image.Quantize.FASTOCTREE) for frame in frames]


def write_table_scene(scene: TableScene, image: ImageSource, stem: str | os.PathLike[str]) -> None:
    """Writes `stem.json` and the pictures. The JSON comes last, so a result that has one is whole."""
    pixels = read_image(image)
    *pictures, animation, record = paths = [Path(f"{stem}{suffix}") for suffix in SUFFIXES]
    drawn = [draw_detections(pixels, scene)]
    if scene.table is not None:
        entropy = {"entropy": list(scene.entropies.items())}
        drawn += [
            draw_table(pixels, scene, scene.table),
            line_chart(entropy, "Entropy summed over the windows, in bits", "questions"),
        ]
    for path in reversed(paths):
        path.unlink(missing_ok=True)
    for path, picture in zip(pictures, drawn, strict=False):
        with replacing(path) as temporary:
            picture.save(temporary, "PNG", compress_level=1)
    if scene.queries:
        first, *rest = draw_questions(pixels, scene)
        with replacing(animation) as temporary:
            first.save(
                temporary,
                "GIF",
                save_all=True,
                append_images=rest,
                duration=[300] * len(rest) + [3000],
                loop=0,
                optimize=False,
            )
    content = scene.to_json()
    if isinstance(image, str | os.PathLike):
        content["source"] = {"path": str(Path(image).absolute()), "sha256": file_digest(Path(image))}
    write_json(record, content)
