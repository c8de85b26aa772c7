"""An evaluation as the tables of Fidler et al. (2013)."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sceneparse.report import conditions
from sceneparse.report.evaluation import DETECTOR, Evaluation
from sceneparse.report.tables import percent, table
from sceneparse.scene.scores import class_iou, gain_interval, mean_iou


def figures(result: Evaluation) -> dict[str, dict[str, Any]]:
    """For each condition, whichever it has of `mean_iou`, `class_iou`, `ap`, `ap50` and `scene_accuracy`."""
    found: dict[str, dict[str, Any]] = {name: {} for name in (*result.pixels, *result.boxes)}
    for name, photos in result.pixels.items():
        iou = class_iou(np.sum(photos, 0))
        found[name]["mean_iou"] = float(np.nanmean(iou))
        found[name]["class_iou"] = {result.classes[k]: float(iou[k]) for k in np.flatnonzero(~np.isnan(iou))}
    for name, boxes in result.boxes.items():
        if not np.isnan(by_overlap := boxes.mean()).any():
            found[name] |= {"ap": float(by_overlap.mean()), "ap50": float(by_overlap[0])}
    for name, right in result.scene_types.items():
        found[name]["scene_accuracy"] = float(np.mean(right))
    return found


def _gain(result: Evaluation, before: str | None, after: str) -> str:
    if before in (None, after) or before not in result.pixels or after not in result.pixels:
        return ""
    first, second = np.array(result.pixels[before]), np.array(result.pixels[after])
    low, high = gain_interval(first, second)
    gain = float(mean_iou(second.sum(0)) - mean_iou(first.sum(0)))
    return f"{100 * gain:+.1f} ({100 * low:+.1f} to {100 * high:+.1f})"


def format_evaluation(result: Evaluation) -> str:
    """Markdown. Each gain in mean IoU comes with its 95% paired bootstrap interval."""
    found = figures(result)
    parts = [f"{result.photos} photos, {result.captioned} with captions. AP is COCO's, over IoU 0.5 to 0.95."]

    def section(title: str, names: Iterable[str], against: str | None) -> None:
        """Without `against`, each row is compared with the one above it."""
        shown = [name for name in names if name in found]
        rows = [
            [
                name,
                percent(found[name].get("mean_iou")),
                _gain(result, against or above, name),
                percent(found[name].get("ap")),
                percent(found[name].get("ap50")),
            ]
            for above, name in zip([None, *shown], shown, strict=False)
        ]
        if any(name not in conditions.HEADLINE for name in shown) or conditions.HEAD in shown:
            parts.append(
                f"## {title}\n\n"
                + table(["", "mIoU", f"gain on {against or 'the row above'}", "AP", "AP50"], rows)
            )

    headline = list(conditions.HEADLINE) if result.captioned else [conditions.HEAD, conditions.NO_CAPTIONS]
    section("Summary", [DETECTOR, *headline], conditions.NO_CAPTIONS)
    if result.pixels:
        columns = [
            name
            for name in (conditions.HEAD, conditions.NO_CAPTIONS, conditions.CAPTIONS)
            if name in headline
        ]
        rows = [
            [label, *(percent(found[name]["class_iou"][label]) for name in columns)]
            for label in found[conditions.HEAD]["class_iou"]
        ]
        parts.append("## IoU by class (Table 1)\n\n" + table(["", *columns], rows))
    section(
        "Each potential in turn, with the weights unchanged (Table 2)", conditions.POTENTIALS_IN_TURN, None
    )
    section(
        "True counts in place of captions (Table 3)",
        [conditions.CAPTIONS, *conditions.ORACLES],
        conditions.CAPTIONS,
    )
    if result.captioned:
        section("Sentences a photo (Figure 6 and Table 4)", conditions.SENTENCES, "sentences: 0")
    if accuracy := found.get(conditions.CAPTIONS, {}).get("scene_accuracy"):
        parts.append(f"Scene type accuracy: {percent(accuracy)}%.")
    return "\n\n".join(parts)
