"""`sceneparse train-pursuit`: a model for `pursue`, from photos with boxes."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data",
        required=True,
        action="extend",
        nargs="+",
        metavar="PATH",
        help="a COCO instances file or a VOC folder, with boxes for dining tables and the categories",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new folder for the model")
    parser.add_argument("--world", metavar="FILE", help="categories, sizes and priors (default: tableware)")
    parser.add_argument(
        "--backbone", metavar="NAME", help="a DINOv2 or timm checkpoint (default: DINOv2-small)"
    )
    parser.add_argument("--backbone-size", type=int, metavar="N", help="scale photos to about N x N pixels")
    parser.add_argument("--epochs", type=int, metavar="N", help="default: 12")
    parser.add_argument("--folds", type=int, metavar="N", help="for fitting the data models (default: 4)")
    parser.add_argument("--seed", type=int, metavar="N")
    parser.add_argument(
        "--device", help="where the backbone runs: cpu or cuda (default: cuda when there is one)"
    )


def run(args: argparse.Namespace) -> int:
    from sceneparse.data.models import require_free
    from sceneparse.pursuit.photos import read_photos
    from sceneparse.pursuit.training import TrainingOptions, train
    from sceneparse.pursuit.world import SHIPPED_WORLD, World

    require_free(args.out)
    chosen = {
        name: vars(args)[name] for name in ("backbone", "backbone_size", "epochs", "folds", "seed", "device")
    }
    options = TrainingOptions(**{name: value for name, value in chosen.items() if value is not None})
    world = World.load(args.world or SHIPPED_WORLD)
    train(world, read_photos(args.data, world), options).save(args.out)
    print(f"The model is in {args.out}. Use it with: sceneparse pursue --model {args.out}")
    return 0
