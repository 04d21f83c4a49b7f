"""The shape that every segmenter has: a trunk, then dropout and the output layer."""

import segmentation_models_pytorch as smp
from torch import Tensor, nn
from torch.nn import functional


class Segmenter(nn.Module):
    """Nothing before `dropout` is random at prediction, so MC dropout runs the trunk only once.

    The trunk's features may be coarser than the image: the logits are resized.
    """

    def __init__(self, trunk: nn.Module, dropout: nn.Module, head: nn.Module) -> None:
        super().__init__()
        self.trunk, self.dropout, self.head = trunk, dropout, head

    def forward(self, inputs: Tensor) -> Tensor:
        return enlarge(self.head(self.dropout(self.trunk(inputs))).float(), inputs)

    def add_inputs(self, count: int) -> None:
        """Accept more input channels, at zero weight: they change nothing until training finds a use for them."""
        first = next(layer for layer in self.trunk.modules() if isinstance(layer, nn.Conv2d))
        first.weight = nn.Parameter(functional.pad(first.weight.detach(), (0, 0, 0, 0, 0, count)))
        first.in_channels += count


def enlarge(logits: Tensor, like: Tensor) -> Tensor:
    # Softmax and its loss are several times faster on whole planes than on a few interleaved classes.
    logits = logits.contiguous()
    if logits.shape[-2:] == like.shape[-2:]:
        return logits
    return functional.interpolate(logits, like.shape[-2:], mode="bilinear")


def from_smp(architecture: str, encoder: str, bands: int, classes: int, pretrained: bool) -> Segmenter:
    """Any model of segmentation-models-pytorch, with dropout 0.1 put before its output layer."""
    weights = (True if encoder.startswith("tu-") else "imagenet") if pretrained else None
    model = smp.create_model(architecture, encoder, weights, bands, classes)
    head, model.segmentation_head = model.segmentation_head, nn.Identity()
    # smp's head is a convolution and then an upsampling, which `Segmenter` does itself.
    return Segmenter(model, nn.Dropout(0.1), head[0] if isinstance(head, nn.Sequential) else head)
