"""The device to run on, and the precision that pays there."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from kgseg.learners import ranks


def best_device() -> torch.device:
    """This rank's GPU, else Apple's, which there is one of, else the processor."""
    if torch.cuda.is_available():
        if (count := torch.cuda.device_count()) < ranks.COUNT:
            raise ValueError(f"--devices is {ranks.COUNT}, but CUDA sees {count}. Give no more than that.")
        return torch.device("cuda", ranks.RANK)
    if torch.backends.mps.is_available():
        if ranks.COUNT > 1:
            raise ValueError(f"--devices is {ranks.COUNT}, but this machine has one GPU. Leave the option out.")
        return torch.device("mps")
    return torch.device("cpu")


def half_precision(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that this hardware computes natively, if any: an emulated one is slower than float32."""
    if device.type == "cuda":
        if torch.cuda.is_bf16_supported(including_emulation=False):
            return torch.bfloat16
        return torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else None
    if device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()):
        return torch.bfloat16
    return None


def place(network: nn.Module) -> torch.device:
    """Move the network to the best device, channels last where convolutions are faster that way."""
    device = best_device()
    network.to(device)
    if device.type != "mps":
        network.to(memory_format=torch.channels_last)
    return device


@contextmanager
def inferring(device: torch.device) -> Iterator[None]:
    dtype = half_precision(device)
    with torch.no_grad(), torch.autocast(device.type, dtype, enabled=dtype is not None):
        yield
