from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from sceneparse._core.graph import Graph

class Kind:
    table: ClassVar[Kind]
    sparse_table: ClassVar[Kind]
    potts: ClassVar[Kind]
    label_switch: ClassVar[Kind]
    cardinality: ClassVar[Kind]
    or_gate: ClassVar[Kind]
    and_gate: ClassVar[Kind]
    def __init__(self, value: int, /) -> None: ...
    def __int__(self) -> int: ...

# Six numbers a factor: kind, arity, parameter count, and where its scope, parameters and details begin.
def records(graph: Graph, /) -> NDArray[np.int32]: ...
def scopes(graph: Graph, /) -> NDArray[np.int32]: ...
def details(graph: Graph, /) -> NDArray[np.int32]: ...
def parameters(graph: Graph, /) -> NDArray[np.float64]: ...
