"""From the sums of each tile to what is observed of each pattern: the regression, with its resamples."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from kgseg.bridges.naturalness.tiling import Tiling
from kgseg.kg.patterns import Assessor, Patterns
from kgseg.kg.scene import Array
from kgseg.kg.storage.archives import read_arrays
from kgseg.learners.logistic import FOLDS, RESAMPLES, Regression, fewest_blocks, regress
from kgseg.ontology import naturalness as nat
from kgseg.ontology.errors import InputError

_REGRESSION = "graph/regression.npz"


@dataclass(frozen=True)
class Sampling:
    """How tiles are resampled: in blocks so many tiles wide, so many times."""

    block: int = 4
    resamples: int = RESAMPLES
    seed: int = 0

    def __post_init__(self) -> None:
        for name, least in (("block", 1), ("resamples", 20), ("seed", 0)):
            if not least <= (value := getattr(self, name)) < 2**63:
                raise InputError(f"--{name} is {value}. Give a whole number of at least {least}.")


@dataclass(frozen=True)
class Study:
    patterns: Patterns
    # A column for each data property of the tiles.
    tiles: dict[str, Array]
    # How the tiles were used, and how well the logistic model tells them apart.
    figures: dict[str, Any]
    warnings: list[str]


def label_tiles(assessor: Assessor, shares: Array, coverage: Array, protected: Path) -> Array:
    """1, 0 or -1 for each tile. The regression needs both of the first two."""
    labels = assessor.label_tiles({nat.PROTECTED_SHARE: shares.round(6), nat.COVERAGE: coverage.round(6)})
    inside, outside = ((labels == label).sum() for label in (1, 0))
    if inside and outside:
        return labels
    mixed = ((shares > 0) & (shares < 1)).any()
    advice = "Cut smaller tiles with --tile, or loosen the definitions of the tiles in the naturalness ontology."
    raise InputError(
        f"By {protected}, {inside:,} of the {len(labels):,} tiles are protected and {outside:,} are not, but CNE "
        f"compares the two kinds. {advice if mixed or not inside + outside else 'Add images of the other kind.'}"
    )


def study(
    assessor: Assessor,
    sums: dict[str, Array],
    tiling: Tiling,
    shares: Array,
    protected: Path,
    sampling: Sampling,
    folders: tuple[Path, Path],
) -> Study:
    """`folders` are those of the earlier run, whose regression may still hold, and of the new one."""
    valid = sums["counts"].sum(axis=1)
    coverage, per_pixel = valid / tiling.whole_pixels, 1 / np.maximum(valid, 1)
    labels = label_tiles(assessor, shares, coverage, protected)
    # As if every tile were whole and as large as the largest, so that size does not pass for land cover.
    to_whole = (tiling.whole_pixels.max() * per_pixel)[:, None]
    counts = sums["counts"] * to_whole
    averaged = np.stack([counts, *([sums["deviations"] * to_whole] if "deviations" in sums else [])], axis=1)
    blocks, warnings = _blocks(tiling, labels, sampling.block)
    settings = (assessor.inverse_penalty, sampling.resamples, sampling.seed)
    found = _regression((counts, labels, blocks, averaged), settings, folders)

    resampled = {nat.COEFFICIENT: found.coefficients}
    resampled |= dict(zip((nat.MEAN_PIXEL_COUNT, nat.UNCERTAINTY), found.means.swapaxes(0, 1), strict=False))
    patterns = assessor.assess(_extent(sums["counts"], labels), resampled)
    tiles = {
        nat.PROTECTED_SHARE: shares,
        nat.COVERAGE: coverage,
        nat.IN_BLOCK: blocks + 1.0,
    }
    of_data = {
        nat.PROTECTED_PROBABILITY: found.probabilities,
        nat.NATURALNESS: sums["counts"] @ patterns.naturalness * per_pixel,
    } | ({nat.MEAN_DEVIATION: sums["doubt"] * per_pixel} if "doubt" in sums else {})
    tiles |= {iri: np.where(valid > 0, column, np.nan) for iri, column in of_data.items()}
    figures = _figures(labels, blocks, found) | {"resamples": sampling.resamples, "level": assessor.level}
    return Study(patterns, {iri: column.round(6) for iri, column in tiles.items()}, figures, warnings)


def _blocks(tiling: Tiling, labels: Array, widest: int) -> tuple[Array, list[str]]:
    """Blocks are halved until each label has enough of them to fold and to resample."""
    for width in (widest >> halvings for halvings in range(widest.bit_length())):
        if fewest_blocks(blocks := tiling.blocks(width), labels) >= FOLDS:
            narrowed = f"Blocks are {width} tiles wide, not {widest}, to have enough. Intervals may be too narrow."
            return blocks, [narrowed] * (width < widest)
    return np.arange(len(tiling)), [
        f"One kind of tile lies in fewer than {FOLDS} places, so tiles are resampled singly and intervals say little."
    ]


def _regression(columns: tuple[Array, ...], settings: tuple[float, int, int], folders: tuple[Path, Path]) -> Regression:
    digest = hashlib.sha256(json.dumps(settings).encode())
    for column in columns:
        digest.update(np.ascontiguousarray(column).data)
    earlier, target = (folder / _REGRESSION for folder in folders)
    saved = read_arrays(earlier)
    counts, labels, blocks, averaged = columns
    is_same = saved.pop("key", "") == digest.hexdigest()
    found = Regression(**saved) if is_same else regress(counts, labels, blocks, averaged, *settings)
    np.savez(target, key=digest.hexdigest(), **vars(found))
    return found


def _extent(counts: Array, labels: Array) -> dict[str, Array]:
    parts = {
        nat.DISTRIBUTION: labels >= 0,
        nat.PROTECTED_DISTRIBUTION: labels == 1,
        nat.ANTHROPOGENIC_DISTRIBUTION: labels == 0,
    }
    shares = {iri: 100 * counts[part].sum(axis=0) / max(counts[part].sum(), 1) for iri, part in parts.items()}
    return shares | {nat.TILE_COUNT: (counts[labels >= 0] > 0).sum(axis=0).astype(float)}


def _figures(labels: Array, blocks: Array, found: Regression) -> dict[str, Any]:
    left_out, anthropogenic, protected = np.bincount(labels + 1, minlength=3).tolist()
    return {
        "tiles": {"protected": protected, "anthropogenic": anthropogenic, "left_out": left_out},
        "blocks": len(np.unique(blocks[labels >= 0])),
        "accuracy": float(found.is_right.mean()) if len(found.is_right) else None,
        "majority": max(protected, anthropogenic) / (protected + anthropogenic),
    }
