"""Checks the default solvers against the answers that come with the UAI competition models.

python bench/uai_accuracy.py --data ../shared/data/uai
"""

import argparse
from pathlib import Path

import numpy as np

import sceneparse.graph as sg


def read_answer(path: Path) -> np.ndarray:
    return np.array(path.read_text().split()[1:], float)


def check_map(graph: sg.FactorGraph, answer: Path, options: dict) -> dict:
    known = graph.value(read_answer(answer)[1:].astype(int))
    best = sg.most_probable(graph, **options)
    print(f"{best.value - known:+.4f}, gap {best.gap:.2g}, {best.seconds:.3f} s, {best.method}")
    return {
        "reached": bool(best.value > known - 1e-6),
        "beaten": bool(best.value > known + 1e-6),
        "proved by us": best.exact,
        "bounds violated": bool(best.bound < known - 1e-9),
        "seconds": best.seconds,
    }


def check_marginals(graph: sg.FactorGraph, answer: Path, options: dict) -> dict:
    counts = np.cumsum(graph.num_labels + 1) - graph.num_labels - 1
    truth = np.delete(read_answer(answer)[1:], counts)
    found, loopy = sg.marginals(graph, **options), sg.sum_product(graph, evidence=options["evidence"])
    errors, loopy_errors = (np.abs(result.marginals.flat - truth) for result in (found, loopy))
    ours, theirs = errors.sum() / 2 / len(counts), loopy_errors.sum() / 2 / len(counts)
    print(f"total variation {ours:.1e} (loopy {theirs:.1e}), {found.seconds:.3f} s, {found.method}")
    return {
        "exact": found.exact,
        "worse than loopy": bool(ours > theirs + 1e-6),
        "error where exact": errors.max() * found.exact,
        "total variation": ours,
        "loopy total variation": theirs,
        "error of log10 Z": abs(found.log_z / np.log(10) - read_answer(answer.with_suffix(".PR"))[0]),
        "seconds": found.seconds,
    }


CHECKS = {"MAP": check_map, "MAP.best-known": check_map, "MAR": check_marginals}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--memory-limit", type=int, help="bytes; a small one shows the approximations")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--answers", nargs="+", choices=CHECKS, default=list(CHECKS))
    args = parser.parse_args()
    limits = {name: getattr(args, name) for name in ("time_limit", "memory_limit", "threads")}

    for kind in args.answers:
        rows = []
        for answer in sorted(args.data.glob(f"*/*.uai.{kind}")):
            stem = str(answer).removesuffix(kind)
            graph = sg.read_uai(stem + "gz")
            evidence = sg.read_evidence(stem + "evid", graph) if Path(stem + "evid").exists() else None
            print(answer.relative_to(args.data), end=": ", flush=True)
            rows.append(CHECKS[kind](graph, answer, limits | {"evidence": evidence}))
        print(f"\n{kind}: {len(rows)} models")
        for name in rows[0] if rows else ():
            column = np.array([row[name] for row in rows])
            spread = f"mean {column.mean():.2g}, median {np.median(column):.2g}, most {column.max():.2g}"
            print(f"  {name}: {column.sum() if column.dtype == bool else spread}")


if __name__ == "__main__":
    main()
