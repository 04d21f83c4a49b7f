"""The U-Net of the Semantic Referee paper, which has no batch normalisation and no pretrained part."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from kgseg.learners.network import Segmenter

WIDTHS = (64, 128, 256, 512)
BRIDGE = 1024


class UNet(nn.Module):
    def __init__(self, bands: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(_two_convolutions(narrow, wide) for narrow, wide in pairwise([bands, *WIDTHS]))
        self.bridge = nn.Sequential(_two_convolutions(WIDTHS[-1], BRIDGE), nn.Dropout(0.5))
        self.up = nn.ModuleList(
            _two_convolutions(wide + narrow, narrow) for wide, narrow in pairwise([BRIDGE, *reversed(WIDTHS)])
        )

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for stage in self.down:
            skips.append(stage(features))
            features = functional.max_pool2d(skips[-1], 2)
        decoded: Tensor = self.bridge(features)
        for stage in self.up:
            decoded = stage(torch.cat([functional.interpolate(decoded, scale_factor=2), skips.pop()], dim=1))
        return decoded


def paper_unet(bands: int, classes: int, pretrained: bool) -> Segmenter:
    network = Segmenter(UNet(bands), nn.Dropout(0.1), nn.Conv2d(WIDTHS[0], classes, 1))
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return network


def _two_convolutions(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(outputs, outputs, 3, padding=1),
        nn.ReLU(inplace=True),
    )
