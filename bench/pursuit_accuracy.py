"""Pursuit against random order, all the questions, the classifiers alone and DETR.

python bench/pursuit_accuracy.py simulated [--scenes 200]
python bench/pursuit_accuracy.py photos --data instances_test.json [--only tables_test.txt]
python bench/pursuit_accuracy.py folds --data instances_train.json instances_boxes.json
"""

import argparse
from pathlib import Path

from sceneparse.pursuit import Pursuer
from sceneparse.pursuit.model import DEFAULT_MODEL, Model
from sceneparse.pursuit.photos import read_photos
from sceneparse.pursuit.training import Lessons, TrainingOptions
from sceneparse.report import pursuit_trials
from sceneparse.report.pursuit_tables import PursuitReport


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=["simulated", "photos", "folds"])
    parser.add_argument(
        "--model", default=DEFAULT_MODEL, help="for folds, only its prior and backbone are used"
    )
    parser.add_argument("--scenes", type=int, default=200)
    parser.add_argument("--brief", action="store_true", help="fewer budgets, and four questions at a time")
    parser.add_argument("--data", nargs="+", default=[])
    parser.add_argument("--only", type=Path, help="a file of photo names (default: every photo with a table)")
    parser.add_argument("--charts", type=Path, metavar="DIR", help="where to draw the curves")
    args = parser.parse_args()
    if args.kind != "simulated" and not args.data:
        parser.error(f"{args.kind} needs --data")

    plan = pursuit_trials.BRIEF if args.brief else pursuit_trials.FULL
    model = Model.load(args.model)
    world = model.prior.world
    photos = read_photos(args.data, world)
    if args.kind == "simulated":
        trials = pursuit_trials.on_simulated_scenes(model, args.scenes, plan)
    elif args.kind == "photos":
        names = args.only.read_text().split() if args.only else None
        chosen = [
            photo for photo in photos if photo.tables and (names is None or photo.sample.image.name in names)
        ]
        trials = pursuit_trials.on_photos(Pursuer(model), chosen, plan)
    else:
        lessons = Lessons(world, photos, TrainingOptions(model.backbone, model.backbone_size))
        trials = pursuit_trials.by_cross_validation(model.prior, lessons.held_out(), plan)

    # The plates of real photos are model-labelled, so they stay out of the mean.
    report = PursuitReport(
        trials, [name for name in world.names if name != "plate" or args.kind == "simulated"]
    )
    print(report)
    if args.charts:
        report.write_charts(args.charts)


if __name__ == "__main__":
    main()
