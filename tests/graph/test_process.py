"""The engine beside forks, threads, Ctrl-C and torch. Each script runs in a process of its own."""

import importlib.util
import subprocess
import sys
import textwrap

import pytest

GRID = """
import numpy as np
from sceneparse.graph import *

def grid(side=120, strength=1):
    graph = FactorGraph()
    x = graph.add_variables((side, side), labels=3)
    graph.add_unaries(x, np.random.default_rng(0).normal(size=(side, side, 3)))
    graph.add_potts(grid_pairs(x), strength)
    return graph

def solve(graph):
    return sum_product(graph, threads=2, max_iterations=2).log_z
"""


def run(*parts):
    script = "\n".join(map(textwrap.dedent, parts))
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr


def test_solve_fork_and_solve_again():
    run(
        GRID,
        """
        import os, signal
        graph = grid()
        expected = solve(graph)
        if os.fork() == 0:
            signal.alarm(60)
            batch = sum_product([graph] * 2, max_iterations=2)
            os._exit(0 if solve(graph) == expected == batch[1].log_z else 1)
        assert os.wait()[1] == 0
        assert solve(graph) == expected
        """,
    )


def test_python_threads_share_a_graph_while_it_changes():
    run(
        GRID,
        """
        from concurrent.futures import ThreadPoolExecutor
        graph = grid()
        expected = solve(graph)
        with ThreadPoolExecutor(4) as pool:
            results = pool.map(solve, [graph] * 12)
            for _ in range(20):
                graph.add_unaries(0, 0)
            assert list(results) == [expected] * 12
        """,
    )


@pytest.mark.parametrize(
    "call",
    [
        "sum_product(graph, **forever)",
        "sum_product([grid(side=1), graph], **forever)",
        "Objective([Example(graph, {0: 0})] * 2, threads=2).evaluate([], sweeps=10**9)",
    ],
)
def test_ctrl_c_ends_a_long_call(call):
    run(
        GRID,
        f"""
        import os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        graph = grid(strength=8)
        forever = dict(threads=2, tolerance=0, max_iterations=10**9, counting="tree_reweighted")
        try:
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            {call}
            raise SystemExit("the call ended by itself")
        except KeyboardInterrupt:
            solve(graph)
        """,
    )


def test_the_engine_imports_nothing_heavy():
    run(GRID, "import sys; assert not {'torch', 'spacy', 'scipy', 'PIL'} & set(sys.modules)")


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
@pytest.mark.parametrize("torch_first", [True, False])
def test_torch_works_before_and_after_the_engine(torch_first):
    torch = "import torch; assert (torch.ones(300, 300) @ torch.ones(300, 300)).mean() == 300"
    run(
        torch if torch_first else "",
        GRID,
        "expected = solve(grid())",
        torch,
        "assert solve(grid()) == expected",
    )
