"""Parse a photo and its captions into a consistent scene.

The names here load on first use, so that `import sceneparse.graph` needs numpy alone.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sceneparse.data.datasets import read_dataset as read_dataset
    from sceneparse.data.results import read_scene as read_scene
    from sceneparse.data.results import write_scene as write_scene
    from sceneparse.holistic.parser import Parser as Parser
    from sceneparse.holistic.sight import NetworkSettings as NetworkSettings
    from sceneparse.holistic.training.run import TrainingOptions as TrainingOptions
    from sceneparse.holistic.training.run import train as train
    from sceneparse.scene.objects import Objects as Objects
    from sceneparse.scene.scene import Scene as Scene
    from sceneparse.scene.vocabulary import Vocabulary as Vocabulary

DEFAULT_MODEL = "voc20"

_HOMES = {
    "NetworkSettings": "holistic.sight",
    "Objects": "scene.objects",
    "Parser": "holistic.parser",
    "Scene": "scene.scene",
    "TrainingOptions": "holistic.training.run",
    "Vocabulary": "scene.vocabulary",
    "read_dataset": "data.datasets",
    "read_scene": "data.results",
    "train": "holistic.training.run",
    "write_scene": "data.results",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sceneparse' has no attribute {name!r}")
    return getattr(importlib.import_module(f"sceneparse.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_HOMES]
