"""From float convolutions to u8 activations and symmetric i8 weights, with one weight scale a filter."""

from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from .data import POWDER, UNIT
from .smallnet import centred

# The share of a channel's values that its range holds. The rest, all on glaring marks, are clipped.
HELD = 0.99998
# Log-odds beyond this change no decision.
LOGIT_RANGE = 16.0


@dataclass(frozen=True)
class Encoding:
    """A u8 `q` stands for `scale * (q - zero_point)`."""

    scale: float
    zero_point: int


@dataclass(frozen=True)
class Layer:
    weights: NDArray[np.int8]
    weight_scales: NDArray[np.float32]
    bias: NDArray[np.int32]
    stride: int
    source: Encoding
    output: Encoding


@torch.no_grad()
def quantize(convolutions: list[nn.Conv2d], pictures: torch.Tensor) -> list[Layer]:
    """Each channel is first rescaled to fill the u8 range; the next layer's weights undo that exactly."""
    layers = []
    values, source, source_ranges = centred(pictures), Encoding(1 / UNIT, POWDER), torch.ones(1)
    for convolution in convolutions:
        if convolution is convolutions[-1]:
            output, ranges = Encoding(LOGIT_RANGE / 128, 128), torch.ones(convolution.out_channels)
        else:
            # A zero point of 0 makes the clamp to u8 a ReLU.
            values, output = torch.relu(convolution(values)), Encoding(1 / 255, 0)
            channels = values.transpose(0, 1).flatten(1)
            ranges = channels.kthvalue(int(HELD * channels.shape[1])).values.clamp(min=1e-3)
        assert convolution.bias is not None
        weights = convolution.weight * source_ranges[:, None, None] / ranges[:, None, None, None]
        scales = weights.abs().amax((1, 2, 3)).clamp(min=1e-6) / 127
        layers.append(
            Layer(
                weights=round_keeping_sums(weights / scales[:, None, None, None]).to(torch.int8).numpy(),
                weight_scales=scales.numpy(),
                bias=(convolution.bias / ranges / (scales * source.scale)).round().to(torch.int32).numpy(),
                stride=convolution.stride[0],
                source=source,
                output=output,
            )
        )
        source, source_ranges = output, ranges
    return layers


def round_keeping_sums(weights: torch.Tensor) -> torch.Tensor:
    """Carries each rounding error to the kernel's next tap, so that an even input gets an exact answer."""
    running = weights.flatten(2).cumsum(2).round()
    return (
        running.diff(dim=2, prepend=torch.zeros_like(running[..., :1])).clamp(-127, 127).view(weights.shape)
    )
