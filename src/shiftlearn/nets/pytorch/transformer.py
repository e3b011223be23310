"""A small transformer encoder over the inputs' signs."""

import torch
from torch import Tensor, nn

_EXPANSION = 2  # of the feed-forward layers; the usual 4 costs half as much again for a step
_USUAL_BATCH = 64


class Transformer(nn.Module):
    """Token i is a vector for position i, plus sign i times another. Their mean gives the score."""

    def __init__(self, d: int, layers: int, width: int, heads: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.randn(d, width))
        self.signs = nn.Parameter(torch.randn(d, width))
        self.blocks = nn.Sequential(*(_Block(width, heads) for _ in range(layers)))
        self.output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1))

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.blocks(self.positions + x[..., None] * self.signs)
        scores: Tensor = self.output(tokens.mean(dim=1))
        return scores

    @staticmethod
    def bytes_needed(d: int, layers: int, width: int) -> int:
        """Roughly, for the weights with Adam's moments and for a batch's activations."""
        return layers * width * (128 * width + 64 * _USUAL_BATCH * d)


class _Block(nn.Module):
    """Attention and then a feed-forward layer, each normalised first and added to its input."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.read = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.write = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, _EXPANSION * width),
            nn.ReLU(),
            nn.Linear(_EXPANSION * width, width),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        parts = self.read(tokens).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(*parts)
        tokens = tokens + self.write(attended.transpose(1, 2).flatten(2))
        result: Tensor = tokens + self.feed_forward(tokens)
        return result
