"""Any timm network as a frozen backbone, such as the slides' VGG-16."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from sceneparse.scene.objects import Pixels
from sceneparse.vision import runtime
from sceneparse.vision.backbone import Backbone, FeatureMap

_STRIDE = 16


class TimmBackbone(Backbone):
    """The last feature map of stride 16. `name` is a folder, or a hub name like `timm/vgg16.tv_in1k`."""

    @property
    def recipe(self) -> str:
        """Everything that the features depend on, for naming them in a cache."""
        return f"timm features 1 {self.name} {self.size}"

    @cached_property
    def _network(self) -> Any:
        import timm

        weights = runtime.checkpoint_file(self.name, "model.safetensors")
        network: Any = timm.create_model(
            runtime.read_config(self.name)["architecture"],
            pretrained=True,
            pretrained_cfg_overlay={"file": str(weights)},
            features_only=True,
        )
        if _STRIDE not in network.feature_info.reduction():
            raise ValueError(f"{self.name} has no feature map with a stride of {_STRIDE}")
        return network.eval().requires_grad_(False).to(self.device)

    @torch.inference_mode()
    def __call__(self, image: Pixels) -> FeatureMap:
        """(rows, columns, channels) features on an even grid over the whole photo."""
        network, shape = self._network, runtime.scaled_shape(image.shape, self.size, 2 * _STRIDE)
        with runtime.fast_precision(self.device):
            maps = network(runtime.network_input(image, shape, self.device))
        features = dict(zip(network.feature_info.reduction(), maps, strict=True))[_STRIDE]
        return np.asarray(features[0].permute(1, 2, 0).half().contiguous().cpu())


def open_backbone(name: str, size: int, device: str | None = None) -> Backbone:
    """A DINOv2 or timm checkpoint, by hub name or folder."""
    is_timm = "architecture" in runtime.read_config(name)
    return (TimmBackbone if is_timm else Backbone)(name, size, device)
