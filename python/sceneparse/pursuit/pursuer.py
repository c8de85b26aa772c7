"""From a photo to a table scene."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Self

from sceneparse.data.images import ImageSource, read_image
from sceneparse.data.models import ModelSource
from sceneparse.pursuit.answers import Answerer, DataModel, Verdicts
from sceneparse.pursuit.model import DEFAULT_MODEL, Model
from sceneparse.pursuit.networks import Look, build_heads
from sceneparse.pursuit.result import TableScene
from sceneparse.pursuit.session import QUERIES, Pursuit, PursuitOptions
from sceneparse.scene.objects import Pixels
from sceneparse.text import CaptionReader
from sceneparse.vision.timm_backbone import open_backbone


class Pursuer:
    """Parses photos of tables by asking the most informative question, again and again."""

    def __init__(self, model: Model, device: str | None = None) -> None:
        self.model = model
        self._backbone = open_backbone(model.backbone, model.backbone_size, device)
        self._heads = [build_heads(model.prior.world, len(each["mean"]), each) for each in model.heads]

    @classmethod
    def load(cls, source: ModelSource = DEFAULT_MODEL, device: str | None = None) -> Self:
        """Reads a shipped model by name, or a folder. The backbone runs on `device`: CUDA if there is one."""
        return cls(Model.load(source), device)

    def pursue(
        self,
        image: ImageSource,
        captions: Sequence[str] = (),
        *,
        queries: int = QUERIES,
        batch: int = 1,
        answerer: Answerer | None = None,
        options: PursuitOptions | None = None,
    ) -> TableScene:
        """The scene after at most `queries` questions, chosen `batch` at a time.

        Args:
            answerer: called with the photo and each question; by default CatNet and ScaleNet answer.
        """
        pixels = read_image(image)
        look = self.look(pixels)
        data_model = self.model.dirichlets if answerer is None else Verdicts(self.model.prior.world)
        pursuit = self._start(look, captions, data_model, options)
        pursuit.run(look.answer if answerer is None else partial(answerer, pixels), queries, batch)
        return pursuit.scene()

    def start(
        self,
        image: ImageSource,
        captions: Sequence[str] = (),
        *,
        error: float = Verdicts.error,
        options: PursuitOptions | None = None,
    ) -> Pursuit:
        """A pursuit to drive by `ask` and `tell`, with answers wrong on a category at the rate `error`."""
        return self._start(
            self.look(read_image(image)), captions, Verdicts(self.model.prior.world, error), options
        )

    def look(self, pixels: Pixels) -> Look:
        """Runs the backbone and TableNet on a photo."""
        return Look(self._heads, self._backbone(pixels), pixels.shape)

    @cached_property
    def _reader(self) -> CaptionReader:
        return CaptionReader(self.model.prior.world.vocabulary)

    def _start(
        self, look: Look, captions: Sequence[str], data_model: DataModel, options: PursuitOptions | None
    ) -> Pursuit:
        description = self._reader.read(captions) if captions else None
        return look.pursuit(self.model.prior, self.model.table, data_model, options, description)
