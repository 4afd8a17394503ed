"""How wrong the net is about a batch."""

import torch
from torch.nn import functional

UNKNOWN = 255
CELL_PIXELS = 64
# By answer: clean, the kinds, bare machine. Defects are small and rare, so most count for more.
WEIGHTS = (1.0, 1.5, 2.5, 2.0, 2.0, 1.0, 1.5, 1.0)
METAL_WEIGHT = 0.4
COVER_WEIGHT = 3.0


def loss(logits: torch.Tensor, cells: torch.Tensor) -> torch.Tensor:
    """A cell's truth is a set of answers, and the loss is the surprise that the answer lies in that set."""
    answers, metal, cover = cells.unbind(1)
    kinds, metal_logit, cover_logit = logits[:, :-2], logits[:, -2], logits[:, -1]
    scores = torch.cat([torch.zeros_like(kinds[:, :1]), kinds], 1)
    right = (answers[:, None] >> torch.arange(len(WEIGHTS), dtype=torch.uint8)[:, None, None] & 1).bool()
    surprise = scores.logsumexp(1) - scores.masked_fill(~right, -1e4).logsumexp(1)
    weight = torch.tensor(WEIGHTS)[:, None, None].masked_fill(~right, max(WEIGHTS)).amin(1)

    def where_known(logit: torch.Tensor, truth: torch.Tensor, full: int) -> torch.Tensor:
        target = (truth / full).clamp(max=1)
        return functional.binary_cross_entropy_with_logits(logit, target, reduction="none") * (
            truth != UNKNOWN
        )

    metal_loss, cover_loss = where_known(metal_logit, metal, 1), where_known(cover_logit, cover, CELL_PIXELS)
    return (
        weight * surprise + METAL_WEIGHT * metal_loss + COVER_WEIGHT * cover_loss * weight / max(WEIGHTS)
    ).mean()
