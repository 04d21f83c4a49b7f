"""The referee's work on several devices: each rank reviews its share of the tiles, and all get every result."""

from collections.abc import Iterable, Sequence

from kgseg.bridges.learning.datasets import Sample
from kgseg.bridges.learning.scores import Scorer
from kgseg.bridges.learning.spool import Spool
from kgseg.kg.scene import Array
from kgseg.learners import ranks


def pool_channels(samples: Sequence[Sample], reviewed: Iterable[Sample]) -> list[Sample]:
    """All the samples with their new channels, on disk where memory would not do.

    `reviewed` is this rank's share of them, or the start of it. Those that no rank reached get no channels.
    """
    spool = Spool()

    def kept(channels: Array | None) -> Array | None:
        return None if channels is None else spool.keep(channels)

    # The whole share first, or ranks would wait for each other at every tile.
    own = iter([kept(sample.tile.channels) for sample in reviewed])
    drawn: list[Array | None] = []
    while len(drawn) < len(samples):
        dealt = ranks.gathered(next(own, None))
        drawn += [channels if rank == ranks.RANK else kept(channels) for rank, channels in enumerate(dealt)]
    return [sample.with_channels(channels) for sample, channels in zip(samples, drawn, strict=False)]


def pool_scores(scorer: Scorer) -> None:
    """Add what the other ranks' scorers have counted."""
    scorer.confusion.pool()
    for count in ("predicted_objects", "true_objects", "regions", "violations"):
        setattr(scorer, count, sum(ranks.gathered(getattr(scorer, count))))
    if scorer.calibrator:
        scorer.calibrator.batches = [batch for some in ranks.gathered(scorer.calibrator.batches) for batch in some]
