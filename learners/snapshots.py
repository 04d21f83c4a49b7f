"""The state of an unfinished training, from which it can go on."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torch import Tensor


# Seconds between snapshots: a tenth of the time trained, within these bounds.
SHORTEST_WAIT, LONGEST_WAIT = 2.0, 60.0
# On a slow disk they come less often, to take no more than this share of the time.
MOST_COST = 0.01


@dataclass(frozen=True)
class Snapshot:
    """Flat, so that it can be saved as safetensors. A tensor's name begins with its group, as in `best/`."""

    tensors: dict[str, Tensor]
    numbers: dict[str, float]

    @staticmethod
    def of(groups: Mapping[str, Mapping[str, Tensor]], numbers: dict[str, float]) -> Snapshot:
        return Snapshot({f"{g}/{name}": value for g, some in groups.items() for name, value in some.items()}, numbers)

    def group(self, group: str) -> dict[str, Tensor]:
        start = group + "/"
        return {name.removeprefix(start): value for name, value in self.tensors.items() if name.startswith(start)}


class Keeper:
    """Hands snapshots to `save` now and then. `latest` is that of an earlier attempt, if there was one."""

    def __init__(self, save: Callable[[Snapshot], None], latest: Snapshot | None = None) -> None:
        self.save, self.latest = save, latest
        self._started = time.monotonic()
        self._due = self._started + SHORTEST_WAIT

    def offer(self, take: Callable[[], Snapshot]) -> None:
        if (before := time.monotonic()) >= self._due:
            self.save(take())
            now = time.monotonic()
            wait = min(max((now - self._started) / 10, SHORTEST_WAIT), LONGEST_WAIT)
            self._due = now + max(wait, (now - before) / MOST_COST)
