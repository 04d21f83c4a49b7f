"""A narrow top-down decoder, which leaves nearly all the arithmetic to the encoder and still ends at fine detail."""

from collections.abc import Sequence
from itertools import pairwise

import segmentation_models_pytorch as smp
import torch
from torch import Tensor, nn
from torch.nn import functional

from kgseg.learners.network import Segmenter


class Pyramid(nn.Module):
    """Adds each of the encoder's scales to the one above it. `widths` run from the coarsest scale to the finest."""

    def __init__(self, encoder: nn.Module, encoder_widths: Sequence[int], widths: Sequence[int]) -> None:
        super().__init__()
        self.encoder = encoder
        self.laterals = nn.ModuleList(
            _convolution(source, width, 1) for source, width in zip(reversed(encoder_widths), widths, strict=False)
        )
        self.mixers = nn.ModuleList(_convolution(wide, narrow, 3) for wide, narrow in pairwise([*widths, widths[-1]]))

    def forward(self, inputs: Tensor) -> Tensor:
        merged: Tensor | None = None
        for scale, lateral, mixer in zip(reversed(self.encoder(inputs)), self.laterals, self.mixers, strict=False):
            features = lateral(scale)
            if merged is not None:
                features = features + functional.interpolate(merged, scale.shape[-2:], mode="bilinear")
            merged = mixer(features)
        assert merged is not None
        return merged


class PlainEncoder(nn.Module):
    """Two convolutions at each scale, from half the image's size down."""

    def __init__(self, bands: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(_convolution(narrow, wide, 3, stride=2), _convolution(wide, wide, 3))
            for narrow, wide in pairwise([bands, *widths])
        )

    def forward(self, inputs: Tensor) -> list[Tensor]:
        scales = [inputs]
        for stage in self.stages:
            scales.append(stage(scales[-1]))
        return scales


def on_timm(name: str, widths: Sequence[int], bands: int, classes: int, pretrained: bool) -> Segmenter:
    encoder = smp.encoders.get_encoder(f"tu-{name}", bands, weights=pretrained or None)
    return _segmenter(Pyramid(encoder, encoder.out_channels, widths), widths[-1], classes)


def tiny(bands: int, classes: int, pretrained: bool) -> Segmenter:
    widths = (16, 32, 48, 64)
    return _segmenter(Pyramid(PlainEncoder(bands, widths), widths, (48, 32, 16, 16)), 16, classes)


def _segmenter(trunk: Pyramid, width: int, classes: int) -> Segmenter:
    # Whole channels are dropped: on a processor, drawing a mask per pixel costs as much as the decoder.
    return Segmenter(trunk, nn.Dropout2d(0.05), _doubling(width, classes))


def _doubling(width: int, classes: int) -> nn.Module:
    """An output layer at twice its input's resolution. It starts as bilinear resizing, and can learn sharper edges."""
    layer = nn.ConvTranspose2d(width, classes, 4, stride=2, padding=1)
    taps = torch.tensor([0.25, 0.75, 0.75, 0.25])
    layer.weight = nn.Parameter(torch.randn(width, classes, 1, 1) / (3 * width) ** 0.5 * torch.outer(taps, taps))
    return layer


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
