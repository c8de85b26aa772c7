"""The frozen network that describes each patch of a photo."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sceneparse.scene.objects import Pixels
from sceneparse.vision import runtime

DEFAULT_BACKBONE = "facebook/dinov2-small"
FeatureMap = NDArray[np.float16]


class Backbone:
    """A DINOv2 checkpoint, loaded on first use.

    Args:
        name: a Hugging Face name, or a folder.
        size: photos are scaled to about `size` x `size` pixels in all.
        device: by default CUDA when there is one.
    """

    def __init__(self, name: str = DEFAULT_BACKBONE, size: int = 448, device: str | None = None) -> None:
        self.name = name
        self.size = size
        self.device = runtime.choose_device(device)

    @property
    def recipe(self) -> str:
        """Everything that the features depend on, for naming them in a cache."""
        return f"dinov2 features 1 {self.name} {self.size}"

    @cached_property
    def _network(self) -> Any:
        from transformers import Dinov2Model

        return runtime.load_pretrained(Dinov2Model, self.name).to(self.device)

    @torch.inference_mode()
    def __call__(self, image: Pixels) -> FeatureMap:
        """(rows, columns, channels) features on an even grid over the whole photo.

        The first half of the channels comes from three quarters of the way up the network, which keeps more
        of the local shape. The second half is its output.
        """
        with runtime.LOADING:
            network = self._network
        patch = network.config.patch_size
        height, width = runtime.scaled_shape(image.shape, self.size, patch)
        with runtime.fast_precision(self.device):
            pixels = runtime.network_input(image, (height, width), self.device)
            layers = network(pixels, output_hidden_states=True).hidden_states
        chosen = [network.layernorm(layers[depth][0, 1:].float()) for depth in (len(layers) * 3 // 4, -1)]
        return np.asarray(torch.cat(chosen, 1).half().reshape(height // patch, width // patch, -1).cpu())
