"""Generated towns, whose true labels, heights and shadows are known. They obey the `stockholm` site's rules."""

from dataclasses import dataclass

import numpy as np
from rasterio.crs import CRS
from scipy import ndimage

from kgseg.bridges.feedback.sunlight import shifted
from kgseg.bridges.town_plan import PIXEL_SIZE, Cover, Plan, draw_plan
from kgseg.kg.grid import Grid
from kgseg.kg.scene import Array, Mask

SWEREF99_TM = 3006
NORTH_WEST_CORNER = (674_000.0, 6_581_000.0)

# Slate roofs and the water look like shadow, and concrete roofs like road, as they do in real images.
ROOFS = ((172, 88, 64), (148, 74, 60), (190, 186, 178), (132, 132, 134), (52, 56, 66), (44, 46, 54), (98, 140, 124))
WATERS = ((34, 50, 62), (40, 58, 60), (46, 66, 88))
GRASS, LEAVES, ASPHALT, PAINT = (104, 134, 76), (72, 108, 58), (134, 133, 132), (206, 206, 200)
BALLAST, RAILS = (118, 102, 90), (82, 72, 68)
# Shade is lit by the sky alone, so it is blue.
SKYLIGHT = np.array([0.9, 0.98, 1.2])


@dataclass(frozen=True)
class Town:
    image: Array  # uint8, 3 x H x W
    labels: Array  # the pixel values of the `stockholm` legend
    heights: Array  # metres above level ground
    shadows: Mask
    grid: Grid
    sun_azimuth: float


def generate_town(size: int, seed: int, sun_azimuth: float | None = None) -> Town:
    """A town of `size` x `size` pixels. The sun's azimuth is in degrees clockwise from north, by default any."""
    random = np.random.default_rng(seed)
    plan = draw_plan(size, random)
    any_azimuth, elevation = random.uniform((0, 35), (360, 55))
    azimuth = float(any_azimuth if sun_azimuth is None else sun_azimuth)
    shadows = cast_shadows(plan.heights, azimuth, elevation)
    west, north = NORTH_WEST_CORNER
    transform = (PIXEL_SIZE, 0.0, west, 0.0, -PIXEL_SIZE, north)
    grid = Grid(f"town-{seed}.tif", size, size, transform, CRS.from_epsg(SWEREF99_TM).to_wkt())
    return Town(_photograph(_paint(plan, random), shadows, random), plan.cover, plan.heights, shadows, grid, azimuth)


def cast_shadows(heights: Array, azimuth: float, elevation: float) -> Mask:
    """The pixels from which something hides the sun. Angles are in degrees."""
    down, right = np.cos(np.radians(azimuth)), -np.sin(np.radians(azimuth))
    drop = float(PIXEL_SIZE * np.tan(np.radians(elevation)))
    shadows = np.zeros(heights.shape, bool)
    for step in range(1, int(heights.max() / drop) + 1):
        shadows |= shifted(heights, step * down, step * right) - step * drop > heights
    return shadows


def _paint(plan: Plan, random: np.random.Generator) -> Array:
    """The colour of every surface in full sun, H x W x 3."""
    lots, from_middle = plan.lot.max() + 1, np.abs(plan.offset)
    road, railroad, roof = (plan.cover == cover for cover in (Cover.ROAD, Cover.RAILROAD, Cover.BUILDING))
    colors = np.array(GRASS) * random.uniform(0.93, 1.07, (lots, 3))[plan.lot]
    colors[plan.trees] = LEAVES * random.uniform(0.8, 1.2, (plan.trees.sum(), 1))
    colors[road] = ASPHALT
    colors[road & (from_middle < 0.2)] = PAINT
    colors[plan.cover == Cover.WATER] = random.choice(WATERS)
    colors[railroad] = BALLAST
    colors[railroad & (np.abs(np.abs(from_middle - 2.2) - 0.75) < 0.25)] = RAILS
    pitch = random.uniform(-0.15, 0.15, lots)[plan.lot[roof]] * np.sign(plan.offset[roof])
    colors[roof] = random.choice(ROOFS, lots)[plan.lot[roof]] * (1 + pitch[:, None])
    return np.asarray(colors)


def _photograph(colors: Array, shadows: Mask, random: np.random.Generator) -> Array:
    """Add shade, blotches, the lens's blur and the sensor's noise."""
    colors[shadows] *= random.uniform(0.35, 0.5) * SKYLIGHT
    blotches = ndimage.gaussian_filter(random.standard_normal(shadows.shape), 3)
    light = random.uniform(0.9, 1.15) * (1 + 0.5 * blotches)
    bands = ndimage.gaussian_filter(np.moveaxis(colors, -1, 0) * light, (0, 0.5, 0.5))
    return np.ascontiguousarray((bands + random.normal(0, 4, bands.shape)).clip(0, 255), np.uint8)
