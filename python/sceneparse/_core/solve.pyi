from sceneparse._core.graph import Graph
from sceneparse._core.inference import MapResult, MarginalResult

class SolveOptions:
    time_limit: float
    memory_limit: int
    threads: int
    seed: int
    tolerance: float

def solve_map(graphs: list[Graph], options: SolveOptions, /) -> list[MapResult]: ...
def solve_marginals(graphs: list[Graph], options: SolveOptions, /) -> list[MarginalResult]: ...
def solve_log_z(graphs: list[Graph], options: SolveOptions, /) -> list[MarginalResult]: ...
