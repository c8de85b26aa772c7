"""Table scenes by Information Pursuit (Geman, 2016): questions to a posterior to a layout."""

from sceneparse.pursuit.answers import Answer, Answerer, Question, StopAsking
from sceneparse.pursuit.pictures import write_table_scene
from sceneparse.pursuit.pursuer import Pursuer
from sceneparse.pursuit.result import Query, Table, TableScene
from sceneparse.pursuit.session import Pursuit, PursuitOptions

__all__ = [
    "Answer",
    "Answerer",
    "Pursuer",
    "Pursuit",
    "PursuitOptions",
    "Query",
    "Question",
    "StopAsking",
    "Table",
    "TableScene",
    "write_table_scene",
]
