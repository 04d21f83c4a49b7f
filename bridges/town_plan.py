"""The ground plan of a generated town: strips of blocks, a river and a railway, on a street grid at any angle."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import ndimage

from kgseg.kg.scene import Array, Mask

PIXEL_SIZE = 0.5
STREET_WIDTH = 7.0
BLOCK_DEPTH = 54.0
LOT_WIDTH = 23.0
LOTS_PER_BLOCK = 3
BLOCK_LENGTH = STREET_WIDTH + LOTS_PER_BLOCK * LOT_WIDTH
TREE_SPACING = 20  # pixels


class Cover(IntEnum):
    """The pixel values of the `stockholm` legend."""

    VEGETATION = 1
    ROAD = 2
    BUILDING = 3
    WATER = 4
    RAILROAD = 5


class Strip(IntEnum):
    BLOCKS = 0
    RIVER = 1
    RAILWAY = 2


# Rivers and railways run side by side and never cross, as the site's rules demand.
STRIPS = (Strip.BLOCKS, Strip.RIVER, Strip.BLOCKS, Strip.RAILWAY)
STRIP_DEPTHS = np.array([STREET_WIDTH + depth for depth in (BLOCK_DEPTH, 32.0, BLOCK_DEPTH, 18.0)])


@dataclass(frozen=True)
class Plan:
    """One value per pixel in each array."""

    cover: Array
    heights: Array
    trees: Mask
    # A number for each lot, so that each can have colours of its own.
    lot: Array
    # Signed metres from the roof's ridge, or from the middle of the street or the railway.
    offset: Array


def draw_plan(size: int, random: np.random.Generator) -> Plan:
    along, across = _street_coordinates(size, random)
    repeat, across = np.divmod(across, STRIP_DEPTHS.sum())
    position = np.searchsorted(STRIP_DEPTHS.cumsum()[:-1], across, side="right")
    strip, row = np.array(STRIPS)[position], repeat.astype(int) * len(STRIPS) + position
    depth = STRIP_DEPTHS[position] - STREET_WIDTH
    inward = across - (STRIP_DEPTHS.cumsum() - STRIP_DEPTHS)[position] - STREET_WIDTH
    from_middle = inward - depth / 2
    column, onward = (along // BLOCK_LENGTH).astype(int), along % BLOCK_LENGTH - STREET_WIDTH

    block = row * (column.max() + 1) + column
    is_park = (random.random(block.max() + 1) < 0.15)[block] & (strip == Strip.BLOCKS)
    plot, sideways = np.divmod(np.maximum(onward, 0), LOT_WIDTH)
    lot = (block * LOTS_PER_BLOCK + plot.astype(int)) * 2 + (from_middle > 0)
    roofs, drives, from_ridge = _houses(lot, sideways, depth / 2 - np.abs(from_middle), random)
    built = (strip == Strip.BLOCKS) & ~is_park

    cover = np.full((size, size), Cover.VEGETATION, np.uint8)
    meander = 4 * np.sin(along / 21 + row)
    cover[(strip == Strip.RIVER) & (np.abs(from_middle - meander) < 9 + 1.5 * np.sin(along / 9))] = Cover.WATER
    cover[is_park & (np.hypot((onward - 34) / 1.5, from_middle - meander) < 10)] = Cover.WATER
    cover[(strip == Strip.RAILWAY) & (np.abs(from_middle) < 4.5)] = Cover.RAILROAD
    cover[built & drives] = Cover.ROAD
    cover[built & (roofs > 0)] = Cover.BUILDING
    bridge = (strip == Strip.RIVER) & (column % 2 == 0)
    cover[(inward < 0) | ((onward < 0) & ((strip == Strip.BLOCKS) | bridge))] = Cover.ROAD
    _fill_puddles(cover)

    crowns = _trees(cover, np.where(built, 0.12, 0.3), random)
    offset = np.select(
        [cover == Cover.BUILDING, inward < 0, cover == Cover.ROAD],
        [from_ridge, inward + STREET_WIDTH / 2, onward + STREET_WIDTH / 2],
        from_middle,
    )
    heights = np.where(cover == Cover.BUILDING, roofs, crowns).astype(np.float32)
    return Plan(cover, heights, crowns > 0, lot, offset)


def _street_coordinates(size: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Metres along and across the main streets, never negative."""
    y, x = np.mgrid[:size, :size] * PIXEL_SIZE
    angle = random.uniform(0, 2 * np.pi)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    start = random.uniform(0, (2 * BLOCK_LENGTH, STRIP_DEPTHS.sum()))
    return along - along.min() + start[0], across - across.min() + start[1]


def _houses(lot: Array, sideways: Array, setback: Array, random: np.random.Generator) -> tuple[Array, Mask, Array]:
    """A house on each lot: its height on its roof, its drive, and the distance from its ridge."""

    def per_lot(low: float, high: float) -> Array:
        return np.asarray(random.uniform(low, high, lot.max() + 1)[lot])

    half_width, half_depth, front = per_lot(4.5, 8.5), per_lot(4, 7.5), per_lot(2, 6)
    from_centre = sideways - LOT_WIDTH / 2 - per_lot(-1.5, 1.5)
    from_ridge = setback - front - half_depth
    house = (np.abs(from_centre) < half_width) & (np.abs(from_ridge) < half_depth)
    cut_corner = (from_centre > half_width * per_lot(0, 2.5)) & (from_ridge > 1)
    drive = (np.abs(from_centre + 1) < per_lot(1.2, 3)) & (from_ridge < 0)
    return (house & ~cut_corner) * (4.5 + 12 * per_lot(0, 1) ** 2), drive, from_ridge


def _fill_puddles(cover: Array) -> None:
    """A bridge can cut a few pixels off a bend of the river."""
    bodies, _ = ndimage.label(cover == Cover.WATER)
    cover[(bodies > 0) & (np.bincount(bodies.ravel()) < 200)[bodies]] = Cover.VEGETATION


def _trees(cover: Array, density: Array, random: np.random.Generator) -> Array:
    """The height of the crown over each pixel. A cell of a square grid holds one tree at most."""
    y, x = np.indices(cover.shape)
    cells = (len(cover) - 1) // TREE_SPACING + 1
    chance, radius, height, down, right = random.random((5, cells, cells))[:, y // TREE_SPACING, x // TREE_SPACING]
    row = y // TREE_SPACING * TREE_SPACING + (7 + 6 * down).astype(int)
    column = x // TREE_SPACING * TREE_SPACING + (7 + 6 * right).astype(int)
    trunk = np.minimum(row, len(cover) - 1), np.minimum(column, len(cover) - 1)
    grows = (chance < density[trunk]) & (cover[trunk] == Cover.VEGETATION)
    crown = grows & (np.hypot(y - row, x - column) < 4 + 3 * radius) & (cover == Cover.VEGETATION)
    return np.asarray(crown * (4 + 5 * height))
