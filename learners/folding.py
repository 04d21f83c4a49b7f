"""A copy of a network that only predicts, and makes fewer passes over memory to do so."""

import copy
from itertools import pairwise
from typing import cast

import torch
from timm.layers.mlp import Mlp
from timm.layers.norm import LayerNorm2d
from timm.models.convnext import ConvNeXtBlock
from timm.models.resnet import BasicBlock, Bottleneck
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from kgseg.learners.network import Segmenter


@torch.no_grad()
def folded(network: Segmenter, dtype: torch.dtype | None) -> Segmenter:
    """Scales and shifts become part of the convolutions beside them, whose weights are converted to `dtype` once.

    Layers that are not known here stay as they are. With a `dtype`, call the copy under autocast.
    """
    network = copy.deepcopy(network).eval().requires_grad_(False)
    for module in list(network.modules()):
        for first, second in _neighbours(module):
            convolution, norm = getattr(module, first), getattr(module, second)
            if type(convolution) is nn.Conv2d and type(norm) is nn.BatchNorm2d and norm.track_running_stats:
                setattr(module, first, fuse_conv_bn_eval(convolution, norm))
                setattr(module, second, nn.Identity())
        for name, block in module.named_children():
            if isinstance(block, ConvNeXtBlock) and _FoldedBlock.fits(block):
                setattr(module, name, _FoldedBlock(block))
    for layer in network.modules():
        if dtype and type(layer) in (nn.Conv2d, nn.ConvTranspose2d):
            layer.to(dtype)
    return network


def _neighbours(module: nn.Module) -> list[tuple[str, str]]:
    """The names of layers of which the second alone takes the output of the first."""
    if type(module) in (BasicBlock, Bottleneck):
        return [(f"conv{n}", f"bn{n}") for n in (1, 2, 3) if hasattr(module, f"conv{n}")]
    return list(pairwise(module._modules)) if type(module).forward is nn.Sequential.forward else []


class _FoldedBlock(nn.Module):
    """A ConvNeXt block. Its own last scale is float32, which would make every later sum and normalisation so too."""

    def __init__(self, block: ConvNeXtBlock) -> None:
        super().__init__()
        self.spread, self.widen, self.narrow, self.eps = block.conv_dw, block.mlp.fc1, block.mlp.fc2, block.norm.eps
        assert self.widen.bias is not None and self.narrow.bias is not None and block.gamma is not None
        self.widen.bias += (self.widen.weight.flatten(1) * block.norm.bias).sum(dim=1)
        self.widen.weight *= block.norm.weight[:, None, None]
        self.narrow.bias *= block.gamma
        self.narrow.weight *= block.gamma[:, None, None, None]

    @staticmethod
    def fits(block: ConvNeXtBlock) -> bool:
        kinds = [type(layer) for layer in (block.norm, block.mlp, block.mlp.fc1, block.shortcut)]
        is_plain = kinds == [LayerNorm2d, Mlp, nn.Conv2d, nn.Identity] and type(block.mlp.act).__name__ == "GELU"
        return is_plain and block.gamma is not None and block.mlp.fc1.bias is not None

    def forward(self, inputs: Tensor) -> Tensor:
        spread = self.spread(inputs).permute(0, 2, 3, 1)
        normal = functional.layer_norm(spread, spread.shape[-1:], eps=self.eps).permute(0, 3, 1, 2)
        narrow: Tensor = self.narrow(self._widened(normal))
        return narrow.add_(inputs)

    def _widened(self, normal: Tensor) -> Tensor:
        weight, bias = self.widen.weight, self.widen.bias
        if not (normal.is_cpu and normal.dtype == weight.dtype == torch.bfloat16):
            return cast(Tensor, torch.ops.aten.gelu_(self.widen(normal)))
        # oneDNN applies the GELU while each sum is still in a register. It is the call that torch.compile makes.
        fused = torch.ops.mkldnn._convolution_pointwise
        return cast(Tensor, fused(normal, weight, bias, [0, 0], [1, 1], [1, 1], 1, "gelu", [], "none"))
