"""A person at the terminal as the answerer."""

import re
from pathlib import Path

from sceneparse.data.files import replacing
from sceneparse.pursuit.answers import Answer, Question, StopAsking, chances_by_name
from sceneparse.pursuit.pictures import draw_question
from sceneparse.pursuit.world import World
from sceneparse.scene.objects import Pixels


class TerminalAnswerer:
    """Shows each window in the file `picture`, and reads what is in it from standard input."""

    def __init__(self, world: World, picture: Path) -> None:
        self._world, self._picture = world, picture
        self._introduced = False

    def __call__(self, image: Pixels, question: Question, /) -> Answer:
        with replacing(self._picture) as temporary:
            draw_question(image, question).save(temporary, "PNG", compress_level=1)
        if not self._introduced:
            self._introduced = True
            print(
                f"Keep {self._picture} open: it shows each window. Name what the window holds of: "
                f"{', '.join(self._world.names)}.\nAn object counts if the middle "
                f"{self._world.annobits.core:.0%} of its width and height is inside. "
                "Enter alone means nothing; q stops."
            )
        while True:
            try:
                line = input("window {:.0f},{:.0f} to {:.0f},{:.0f}? ".format(*question.box)).strip().lower()
            except EOFError:
                raise StopAsking from None
            if line in ("q", "quit"):
                raise StopAsking
            phrases = [part for part in re.split(r"\s*[,;]\s*", line) if part not in ("", "none", "nothing")]
            words = [
                word
                for part in phrases
                for word in ([part] if self._world.vocabulary.find(part) else part.split())
            ]
            try:
                return chances_by_name(self._world, words)
            except ValueError as error:
                print(error)
