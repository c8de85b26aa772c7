"""Inference, learning and parsing over the machines of a Ray cluster. Needs `sceneparse[ray]`."""

from importlib.util import find_spec

if find_spec("ray") is None:
    raise ModuleNotFoundError(
        "Ray is not installed: in sceneparse's folder, pip install '.[ray]'", name="ray"
    )

from sceneparse.cluster.connection import connect as connect
from sceneparse.cluster.learning import ShardedObjective as ShardedObjective
from sceneparse.cluster.part import Part as Part
from sceneparse.cluster.partitioned import PartitionedGraph as PartitionedGraph
from sceneparse.cluster.results import PartitionedMap as PartitionedMap
from sceneparse.cluster.results import PartitionedMarginals as PartitionedMarginals
