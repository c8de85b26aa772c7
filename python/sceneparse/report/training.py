"""The report that ends training, as text."""

from typing import Any

from sceneparse.report.tables import percent, table


def format_training(report: dict[str, Any]) -> str:
    """The `report` of a model, for the terminal."""
    lines = [
        "Trained on {photos} photos: {with_masks} with masks, {with_boxes} with boxes, "
        "{with_captions} with captions.".format(**report)
    ]
    if report["held_back_mean_iou"] is None:
        lines.append("There are too few masks to hold any back, so there are no scores.")
    else:
        lines.append(
            f"Mean IoU on {report['held_back_masks']} masks, each held back in turn: "
            f"{percent(report['held_back_mean_iou'])}. Expect less on photos that are unlike them."
        )
    rows = [
        [
            name,
            percent(entry["iou"]),
            str(entry["masks"]),
            str(entry["captioned"]),
            percent(entry["omission"]),
        ]
        for name, entry in report["classes"].items()
    ]
    lines += ["", table(["class", "IoU", "masks", "photos that mention it", "% left unsaid"], rows), ""]
    if unknown := [
        name
        for name, entry in report["classes"].items()
        if not entry["masks"] + entry["boxes"] + entry["captioned"]
    ]:
        lines.append(f"No mask, box or caption shows: {', '.join(unknown)}. Check the class file's words.")
    if report["weak_classes"]:
        lines.append(f"Weakest or unscored classes: {', '.join(report['weak_classes'])}.")
    if report["label_next"]:
        lines += [
            "Label these next:",
            *(f"  {entry['photo']} ({entry['class']})" for entry in report["label_next"]),
        ]
    return "\n".join(lines).rstrip()
