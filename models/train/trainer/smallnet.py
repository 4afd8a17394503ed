"""The paper's four convolutions, run densely, with its dense layer as a fifth."""

import torch
from torch import nn
from torch.nn.utils import fuse_conv_bn_eval

from .data import POWDER, UNIT

FILTERS = 16
# Kernel and stride. Three halvings give a cell of 8 pixels; with the head, each cell sees 131.
LAYERS = ((3, 2), (5, 2), (7, 2), (9, 1))
HEAD_KERNEL = 5


class SmallNet(nn.Module):
    """Per cell: the log-odds of each kind and of bare machine against clean, of metal, and of cover."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv2d(FILTERS if index else 1, FILTERS, kernel, stride, kernel // 2, bias=False)
            for index, (kernel, stride) in enumerate(LAYERS)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(FILTERS) for _ in LAYERS)
        self.head = nn.Conv2d(FILTERS, kinds + 3, HEAD_KERNEL, padding=HEAD_KERNEL // 2)
        assert self.head.bias is not None
        nn.init.constant_(self.head.bias[:-1], -4.0)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        values = centred(pictures)
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            values = torch.relu_(norm(convolution(values)))
        logits: torch.Tensor = self.head(values)
        return logits

    def folded(self) -> list[nn.Conv2d]:
        """The same function as plain convolutions, with a ReLU between each two."""
        self.eval()
        pairs = zip(self.convolutions, self.norms, strict=True)
        fused = [
            fuse_conv_bn_eval(convolution, norm)
            for convolution, norm in pairs
            if isinstance(convolution, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        ]
        return [*fused, self.head]


def centred(pictures: torch.Tensor) -> torch.Tensor:
    return (pictures.float() - POWDER) / UNIT
