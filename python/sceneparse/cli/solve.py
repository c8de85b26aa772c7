"""`sceneparse solve`: the answer to a UAI file, in the form of the competitions' answer files."""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

from sceneparse.graph import FactorGraph, log_partition, marginals, most_probable, read_evidence
from sceneparse.graph.results import MapResult, MarginalResult
from sceneparse.graph.solve import PartitionResult, SolveOptions
from sceneparse.graph.uai import parse_uai

Result = MapResult | MarginalResult | PartitionResult
_SOLVERS: dict[str, Callable[..., Result]] = {"MAP": most_probable, "MAR": marginals, "PR": log_partition}


def _not_negative(text: str) -> float:
    try:
        if float(text) >= 0:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number of 0 or more")


def _whole(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number below 2^31")
    return int(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="FILE", help="a MARKOV or BAYES model: .uai or .uai.gz")
    add(
        "--task",
        required=True,
        type=str.upper,
        choices=_SOLVERS,
        help="the most probable labelling, the marginals, or log10 of the partition function",
    )
    add("--evidence", type=Path, metavar="FILE", help="observed labels: 'n pairs' or '1 n pairs'")
    add("--threads", type=_whole, metavar="N", help="default: all")
    add(
        "--time-limit",
        type=_not_negative,
        default=10.0,
        metavar="S",
        help="seconds after parsing (default: 10)",
    )
    add("--memory-limit", type=_whole, default=1024, metavar="MIB", help="for elimination (default: 1024)")
    add("--seed", type=_whole, default=0, metavar="N", help="of search and sampling (default: 0)")
    add("--summary", type=Path, metavar="FILE", help="write JSON: seconds, exact, stop_reason, value, bound")


def _answer(result: Result, graph: FactorGraph) -> str:
    if isinstance(result, PartitionResult):
        return f"{result.log_z / math.log(10):.12g}"
    if isinstance(result, MapResult):
        return " ".join(map(str, [graph.num_variables, *result.labels.tolist()]))
    template = "".join(f" {count}" + " %.9g" * count for count in graph.num_labels.tolist())
    return str(graph.num_variables) + template % tuple(result.marginals.flat.tolist())


def _summary(result: Result, seconds: float) -> dict[str, object]:
    figures = {"value": result.value} if isinstance(result, MapResult) else {"log_z": result.log_z}
    figures["bound"] = result.bound
    return {
        "seconds": seconds,
        "exact": result.exact,
        "stop_reason": result.stop_reason,
        "method": result.method,
    } | {name: figure if math.isfinite(figure) else None for name, figure in figures.items()}


def run(args: argparse.Namespace) -> int:
    inputs = [path for path in (args.model, args.evidence) if path]
    if args.summary and args.summary.exists() and any(map(args.summary.samefile, inputs)):
        raise ValueError(f"{args.summary}: the summary would overwrite an input")
    numbers = parse_uai(args.model)
    start = time.perf_counter()
    graph = FactorGraph.from_frozen(numbers.build())
    options = SolveOptions(
        evidence=read_evidence(args.evidence, graph) if args.evidence else None,
        time_limit=max(0, args.time_limit - (time.perf_counter() - start)),
        memory_limit=args.memory_limit << 20,
        threads=args.threads,
        seed=args.seed,
    )
    try:
        result = _SOLVERS[args.task](graph, **options)
    except ValueError as error:
        raise ValueError(f"{' with '.join(map(str, inputs))}: {error}") from None
    seconds = time.perf_counter() - start
    if isinstance(result, MapResult) and result.value == -math.inf:
        raise ValueError(f"{args.model}: found no labelling of non-zero probability within the time limit")

    print(args.task)
    print(_answer(result, graph), flush=True)
    if not result.exact:
        print(f"sceneparse: not proved exact ({result.method}, {result.stop_reason})", file=sys.stderr)
    if args.summary:
        args.summary.write_text(json.dumps(_summary(result, seconds), indent=2) + "\n")
    return 0
