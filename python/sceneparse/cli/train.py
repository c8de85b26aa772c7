"""`sceneparse train`: a model from any mix of masks, boxes and captions."""

import argparse
from dataclasses import replace
from pathlib import Path

from sceneparse.cli.options import add_network_options, add_ray_option, ray_connection


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, what in (
        ("--data", "a VOC folder, a COCO instances file or a folder of photos"),
        ("--captions-only", "the same, but use only its photos and captions"),
    ):
        parser.add_argument(name, action="extend", nargs="+", default=[], metavar="PATH", help=what)
    parser.add_argument(
        "--classes", required=True, metavar="voc20|coco80|FILE", help="FILE has one class a line"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="a new folder for the model")
    parser.add_argument("--split", help="the list to take from VOC folders, or 'all' (default: trainval)")
    parser.add_argument(
        "--detector", metavar="none|NAME", help="none, or a DETR checkpoint (default: DETR ResNet-50)"
    )
    parser.add_argument("--backbone", metavar="NAME", help="a DINOv2 checkpoint (default: DINOv2-small)")
    parser.add_argument(
        "--rounds", type=int, metavar="N", help="rounds of learning from photos without masks"
    )
    parser.add_argument("--max-captions", type=int, metavar="N", help="use at most N captions a photo")
    parser.add_argument("--seed", type=int, default=0)
    add_network_options(parser)
    add_ray_option(parser)


def run(args: argparse.Namespace) -> int:
    from sceneparse.data.datasets import captions_only, read_dataset
    from sceneparse.data.models import require_free
    from sceneparse.scene.vocabulary import Vocabulary

    if not args.data and not args.captions_only:
        raise ValueError("give at least one source with --data or --captions-only")
    require_free(args.out)
    vocabulary = Vocabulary.load(args.classes)
    samples = [sample for path in args.data for sample in read_dataset(path, vocabulary, args.split)]
    for path in args.captions_only:
        samples += captions_only(read_dataset(path, None, args.split))
    samples = [replace(sample, captions=sample.captions[: args.max_captions]) for sample in samples]

    from sceneparse.holistic.sight import NetworkSettings
    from sceneparse.holistic.training.run import TrainingOptions, train
    from sceneparse.report.training import format_training

    chosen = {name: vars(args)[name] for name in ("backbone", "backbone_size", "detector", "detector_size")}
    chosen = {name: None if value == "none" else value for name, value in chosen.items() if value is not None}
    options = TrainingOptions(NetworkSettings(**chosen), seed=args.seed, device=args.device)
    if args.rounds is not None:
        options = replace(options, rounds=args.rounds)
    if args.ray:
        with ray_connection(args.ray):
            from sceneparse.cluster.training import RayWorkers

            model = train(samples, vocabulary, args.out, options, RayWorkers())
    else:
        model = train(samples, vocabulary, args.out, options)
    print(format_training(model.report))
    print(f"\nThe model is in {args.out}. Use it with --model {args.out}")
    return 0
