"""How wrong each net is about a batch."""

import torch
from torch.nn import functional

UNKNOWN = 255
CELL_PIXELS = 64
# By answer: clean, the kinds, bare machine. Defects are small and rare, so most count for more.
WEIGHTS = (1.0, 1.5, 2.5, 2.0, 2.0, 1.0, 2.5, 1.0)
METAL_WEIGHT = 0.4
COVER_WEIGHT = 3.0
SLACK_PIXELS = 50
# The answers that stand in the blade's way: a torn part, debris and a raised edge.
RAISED = slice(1, 4)
PLACE_CELLS = 5
# In cells. It keeps the root's slope finite where nothing is raised.
PLACE_SLACK = 0.25
PLACE_WEIGHT = 4.0


def cells(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """A cell's truth is a set of answers, and the loss is the surprise that the answer lies in that set."""
    answers, metal, cover = labels.unbind(1)
    kinds, metal_logit, cover_logit = logits[:, :-2], logits[:, -2], logits[:, -1]
    scores = torch.cat([torch.zeros_like(kinds[:, :1]), kinds], 1)
    right = (answers[:, None] >> answers.new_tensor(range(len(WEIGHTS)))[:, None, None] & 1).bool()
    surprise = scores.logsumexp(1) - scores.masked_fill(~right, -1e4).logsumexp(1)
    weight = logits.new_tensor(WEIGHTS)[:, None, None].masked_fill(~right, max(WEIGHTS)).amin(1)

    def where_known(logit: torch.Tensor, truth: torch.Tensor, full: int) -> torch.Tensor:
        target = (truth / full).clamp(max=1)
        return functional.binary_cross_entropy_with_logits(logit, target, reduction="none") * (
            truth != UNKNOWN
        )

    metal_loss, cover_loss = where_known(metal_logit, metal, 1), where_known(cover_logit, cover, CELL_PIXELS)
    each = weight * surprise + METAL_WEIGHT * metal_loss + COVER_WEIGHT * cover_loss * weight / max(WEIGHTS)
    may_be_raised = right[:, RAISED].any(1)
    is_measured = ~may_be_raised | (cover != UNKNOWN)
    raised = scores.softmax(1)[:, RAISED].sum(1) * cover_logit.sigmoid()
    truth = may_be_raised * cover / CELL_PIXELS
    return each.mean() + PLACE_WEIGHT * places(raised * is_measured, truth * is_measured)


def places(raised: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    """The error in each place's raised area, on which builds are stopped.

    A loss for each cell alone lets every cell that a thin rim touches count for a third of its size.
    """

    def root(shares: torch.Tensor) -> torch.Tensor:
        sums = functional.avg_pool2d(shares, PLACE_CELLS, 1, PLACE_CELLS // 2, divisor_override=1)
        return (sums + PLACE_SLACK).sqrt()

    return functional.mse_loss(root(raised), root(truth))


def pixels(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """A label is the share of the pixel that is a part, from 0 to 254."""
    logits, truth = functional.pixel_shuffle(logits, 2), (labels / (UNKNOWN - 1)).clamp(max=1)
    known = labels != UNKNOWN
    errors = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
    # Each crop's own IoU, so that one thin wall on a real bed weighs as much as a crowded simulated one.
    chances, truth = (logits.sigmoid() * known).flatten(1), (truth * known).flatten(1)
    shared = (chances * truth).sum(1)
    iou = (shared + SLACK_PIXELS) / ((chances + truth).sum(1) - shared + SLACK_PIXELS)
    return (errors * known).mean() + 0.5 * (1 - iou).mean()


def two_way(logits: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    # Smoothing keeps the log-odds inside the range that the int8 file can hold.
    return functional.cross_entropy(logits.flatten(1), labels.flatten().long(), label_smoothing=0.002)
