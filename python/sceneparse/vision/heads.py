"""What the small trained networks share: their optimiser and their storage."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import nn

from sceneparse.vision.runtime import fast_precision

Network = TypeVar("Network", bound=nn.Module)


def optimise(
    network: nn.Module, loss: Callable[[], torch.Tensor], steps: int, rate: float, decay: float
) -> None:
    """Takes `steps` AdamW steps on fresh batches from `loss`, on a one-cycle schedule."""
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    network.train()
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / (0.1 * steps), (1 - step / steps) / 0.9)
        optimiser.zero_grad()
        with fast_precision(next(network.parameters()).device):
            value = loss()
        torch.autograd.backward(value)
        optimiser.step()
    network.eval().requires_grad_(False)
    # Weights are stored as float16, so that is what training goes on with.
    network.half().float()


def to_arrays(network: nn.Module) -> dict[str, NDArray[Any]]:
    """A network's weights, as float16."""
    return {name: value.half().cpu().numpy() for name, value in network.state_dict().items()}


def load_arrays(network: Network, arrays: Mapping[str, NDArray[Any]]) -> Network:
    """The network with the weights of `to_arrays`, frozen."""
    network.load_state_dict({name: torch.tensor(value) for name, value in arrays.items()})
    return network.eval().requires_grad_(False)
