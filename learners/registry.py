"""Learners by name. Another package adds one with an entry point in the group `kgseg.learners`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import entry_points

import torch

from kgseg.learners.network import Segmenter, from_smp
from kgseg.learners.pyramid import on_timm, tiny
from kgseg.learners.recipe import Recipe
from kgseg.learners.unet import paper_unet

ENTRY_POINTS = "kgseg.learners"
DECODER = (128, 96, 64, 48)


@dataclass(frozen=True)
class Learner:
    """A network and the way to train it."""

    # Called with the number of bands, the number of classes, and whether pretrained weights may be fetched.
    network: Callable[[int, int, bool], Segmenter]
    recipe: Recipe = field(default_factory=Recipe)
    # The learner to use if this one's pretrained weights cannot be had, as behind a mirror with few models.
    substitute: str | None = None

    def build(self, bands: int, extra_channels: int, classes: int, pretrained: bool) -> Segmenter:
        network = self.network(bands, classes, pretrained)
        network.add_inputs(extra_channels)
        return network.eval()


BUILT_IN = {
    "fast": Learner(partial(on_timm, "convnext_atto.d2_in1k", DECODER), Recipe(encoder_rate=0.03), "resnet18"),
    "resnet18": Learner(partial(on_timm, "resnet18.a1_in1k", DECODER)),
    "tiny": Learner(tiny, Recipe(encoder_rate=1, crop=96)),
    "deeplabv3": Learner(
        partial(from_smp, "deeplabv3", "tu-resnet50"), Recipe(learning_rate=1e-3, crop=256, window=256, epochs=100)
    ),
    "unet": Learner(
        paper_unet,
        Recipe(
            learning_rate=1e-4,
            anneal=False,
            weight_decay=0,
            batch=20,
            crop=256,
            window=256,
            epochs=100,
            augment=False,
            class_weights=True,
            overlap_loss=0,
        ),
    ),
}


def find_learner(name: str) -> Learner:
    """A built-in or installed learner, or `architecture:encoder` of segmentation-models-pytorch."""
    installed = entry_points(group=ENTRY_POINTS)
    if name in BUILT_IN:
        return BUILT_IN[name]
    if name in installed.names:
        learner: Learner = installed[name].load()
        return learner
    if ":" in name:
        return Learner(partial(_named_smp, name), Recipe(learning_rate=2e-3, encoder_rate=0.25, crop=256, window=256))
    names = ", ".join([*BUILT_IN, *sorted(installed.names)])
    raise ValueError(f"There is no learner '{name}'. Choose {names}, or architecture:encoder, as in fpn:tu-resnet34.")


def _named_smp(name: str, bands: int, classes: int, pretrained: bool) -> Segmenter:
    architecture, encoder = name.split(":", 1)
    try:
        # A dry run on shapes alone, so that an encoder that does not fit is refused before anything is downloaded.
        with torch.device("meta"):
            from_smp(architecture, encoder, bands, classes, False).eval()(torch.empty(1, bands, 256, 256))
    except (AssertionError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(
            f"segmentation-models-pytorch cannot build '{name}' for 256-pixel windows: {str(error)[:300]}\n"
            "Name one of its architectures and encoders, as in fpn:tu-resnet34."
        ) from None
    return from_smp(architecture, encoder, bands, classes, pretrained)
