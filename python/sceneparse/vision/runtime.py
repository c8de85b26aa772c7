"""Where the pretrained networks run, at what precision, and how they are fetched and fed."""

import importlib
import json
import math
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from PIL import Image

from sceneparse.scene.objects import Pixels

# On a CPU, torch and oneDNN each keep 1,024 compiled kernels, and each new shape of photo adds some. Left so,
# a long run grows by hundreds of megabytes. These sizes still hold the kernels of the last few shapes.
os.environ.setdefault("LRU_CACHE_CAPACITY", "32")
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")

LOADING = threading.Lock()
"""Held while a network is fetched on first use, so that threads do not each load their own."""

_IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406]) * 255
_IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225]) * 255


def choose_device(device: str | None = None) -> torch.device:
    """The named device; by default CUDA when there is one, else the CPU."""
    try:
        chosen = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
    except RuntimeError as error:
        raise ValueError(f"unknown device {device!r}: use cpu, cuda or cuda:N") from error
    if chosen.type == "cuda" and (chosen.index or 0) >= torch.cuda.device_count():
        raise ValueError(f"device {device!r} is not available on this machine")
    return chosen


def fast_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 where the processor multiplies it natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else torch.float32


def fast_precision(device: torch.device) -> torch.autocast:
    """A context in which matrix products and convolutions run in `fast_dtype`."""
    return torch.autocast(device.type, torch.bfloat16, enabled=fast_dtype(device) == torch.bfloat16)


def checkpoint_file(name: str, file: str) -> Path:
    """A file of a checkpoint folder or hub model. It downloads once, and is then found with no network."""
    if Path(name).is_dir():
        return Path(name) / file
    if isinstance(stored := try_to_load_from_cache(name, file), str):
        return Path(stored)
    try:
        return Path(hf_hub_download(name, file))
    except Exception as error:  # The hub client's errors share no base class.
        raise OSError(f"cannot download the network {name}, needed on first use: {error}") from error


def read_config(name: str) -> Any:
    """The `config.json` of a checkpoint."""
    return json.loads(checkpoint_file(name, "config.json").read_bytes())


def load_pretrained(architecture: Any, name: str) -> Any:
    """A frozen `transformers` model of the given class, from a folder or the hub."""
    logging = importlib.import_module("transformers.utils.logging")

    for file in ("config.json", "model.safetensors"):
        checkpoint_file(name, file)
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        model = architecture.from_pretrained(name, local_files_only=True, use_safetensors=True)
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()
    return model.eval().requires_grad_(False)


def scaled_shape(shape: tuple[int, ...], size: int, multiple: int = 1) -> tuple[int, int]:
    """The (height, width) of about `size` x `size` pixels in all with the proportions of `shape`.

    Fixing the area rather than a side gives every photo the same cost. Proportions are capped at 16 to 1.
    """
    stretch = math.sqrt(min(max(shape[1] / shape[0], 1 / 16), 16))
    height, width = (max(round(side / multiple), 1) * multiple for side in (size / stretch, size * stretch))
    return height, width


def resize(image: Pixels, shape: tuple[int, int]) -> Pixels:
    """The image at `shape` (height, width), filtered against aliasing."""
    return np.array(Image.fromarray(image).resize(shape[::-1], Image.Resampling.BICUBIC, reducing_gap=3))


def network_input(image: Pixels, shape: tuple[int, int], device: torch.device) -> torch.Tensor:
    """(1, 3, height, width) ImageNet-normalised pixels, stored channels last."""
    pixels = (torch.from_numpy(resize(image, shape)) - _IMAGENET_MEAN) / _IMAGENET_STD
    return pixels[None].permute(0, 3, 1, 2).to(device)
