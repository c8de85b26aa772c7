"""Candidate boxes from a pretrained DETR, in the role of the paper's deformable part models."""

from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from sceneparse.scene.objects import Floats, Objects, Pixels
from sceneparse.vision import runtime

DEFAULT_DETECTOR = "facebook/detr-resnet-50"

_FAINTEST = 0.002

# COCO reserved these ids and never labelled them. The checkpoint names them but cannot find them.
_UNTRAINED = {
    *("N/A", "street sign", "hat", "shoe", "eye glasses", "plate"),
    *("mirror", "window", "desk", "door", "blender"),
}


class Detr:
    """A DETR checkpoint with a ResNet trunk, loaded on first use.

    Args:
        name: a Hugging Face name, or a folder.
        size: photos are scaled to about `size` x `size` pixels in all; 692 is 600 x 800.
        device: by default CUDA when there is one.
    """

    def __init__(self, name: str = DEFAULT_DETECTOR, size: int = 692, device: str | None = None) -> None:
        self.name = name
        self.size = size
        self.device = runtime.choose_device(device)

    @property
    def recipe(self) -> str:
        """Everything that the boxes depend on, for naming them in a cache."""
        return f"detr queries 1 {self.name} {self.size}"

    @cached_property
    def _network(self) -> Any:
        from transformers import DetrForObjectDetection

        network = runtime.load_pretrained(DetrForObjectDetection, self.name).to(self.device)
        # Only the trunk runs in bfloat16: its eight bits would move small boxes by whole pixels.
        trunk, dtype = network.model.backbone.model, runtime.fast_dtype(self.device)
        _fold_batch_norms(trunk)
        trunk.to(dtype=dtype, memory_format=torch.channels_last)
        trunk.register_forward_pre_hook(lambda _, inputs: inputs[0].to(dtype))
        trunk.register_forward_hook(lambda _, __, maps: [maps[-1].float()])
        return network

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The name of each score column; empty for a class that the network cannot find."""
        names = runtime.read_config(self.name)["id2label"]
        return tuple("" if (name := names[str(k)]) in _UNTRAINED else name for k in range(len(names)))

    @torch.inference_mode()
    def queries(self, image: Pixels) -> dict[str, Floats]:
        """`xyxy`, the (queries, 4) boxes in pixels, and `chances`, their (queries, classes) probabilities."""
        with runtime.LOADING:
            network = self._network
        output = network(
            runtime.network_input(image, runtime.scaled_shape(image.shape, self.size), self.device)
        )
        centre, extent = output.pred_boxes[0].cpu().split(2, dim=1)
        corners = torch.cat([centre - extent / 2, centre + extent / 2], 1).clamp(0, 1).numpy()
        scale = np.array(image.shape[1::-1] * 2, dtype=np.float32)
        return {"xyxy": corners * scale, "chances": output.logits[0].softmax(1)[:, :-1].cpu().numpy()}

    def candidates(self, xyxy: Floats, chances: Floats) -> Objects:
        """Every reading of every query down to a faint score, so that a caption can choose a runner-up."""
        names = np.array(self.classes)
        query, column = np.nonzero((chances >= _FAINTEST) & (names != ""))
        return Objects(xyxy[query], names[column], chances[query, column])

    def best_readings(self, xyxy: Floats, chances: Floats) -> Objects:
        """Each query under its likeliest class: the detector's own output, as it is usually scored."""
        return Objects(xyxy, np.array(self.classes)[chances.argmax(1)], chances.max(1))

    def __call__(self, image: Pixels) -> Objects:
        """Candidate boxes, low-scoring ones included."""
        return self.candidates(**self.queries(image))


def _fold_batch_norms(trunk: nn.Module) -> None:
    """Merges each frozen batch norm into the convolution before it, saving two passes over its output."""
    for parent in trunk.modules():
        children: list[tuple[str, Any]] = list(parent.named_children())
        for (_, conv), (name, norm) in pairwise(children):
            if isinstance(conv, nn.Conv2d) and hasattr(norm, "running_var"):
                conv.weight, conv.bias = nn.utils.fuse_conv_bn_weights(
                    conv.weight, conv.bias, norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias
                )
                setattr(parent, name, nn.Identity())
