"""Small pictures of a run for a report: the whole of it, and the surroundings of one finding."""

from collections.abc import Sequence

import numpy as np
import shapely
from PIL import Image, ImageDraw, ImageFilter

from kgseg.bridges.views.backdrop import Backdrop
from kgseg.bridges.views.places import places, shapes_on_sheet
from kgseg.bridges.views.sheet import Sheet, View
from kgseg.bridges.views.themes import themes
from kgseg.kg.colors import SEVERITY_COLORS
from kgseg.kg.verdict import Finding
from kgseg.ontology.vocabulary import SEVERITIES

CHIP_SIDE = 200
# A chip shows this many times a region's extent, and no fewer pixels of the map than these.
_CONTEXT, _FEWEST_PIXELS = 2.2, 40
_MOST_MAPS_SHOWN = 400
# A circle, a triangle and a square, as in the report's key and in the viewer.
_SIGN_SIDES = (16, 3, 4)
_PAPER, _INK = "#FFFFFF", "#14181F"


class Illustrator:
    def __init__(self, sheet: Sheet, bands: Sequence[int] | None = None) -> None:
        self.sheet, self.backdrop, self.themes = sheet, Backdrop(sheet, bands), themes(sheet)

    def whole(self, side: int) -> View:
        """The view of all maps, or of the first rows of very many."""
        height = int(self.sheet.boxes[:_MOST_MAPS_SHOWN, 2].max())
        scale = side / max(self.sheet.width, height)
        return View(0, 0, max(round(self.sheet.width * scale), 1), max(round(height * scale), 1), scale)

    def picture(self, view: View, theme: str) -> Image.Image:
        """A theme, or the `image`, on white."""
        layer = Image.fromarray((self.backdrop if theme == "image" else self.themes[theme]).paint(view))
        return Image.alpha_composite(Image.new("RGBA", layer.size, _PAPER), layer).convert("RGB")

    def findings(self, view: View, findings: Sequence[Finding]) -> Image.Image:
        """A mark on each blamed region, over a pale map. Its shape tells the severity as well as its colour."""
        grey = self.picture(view, "image" if self.backdrop.exists else "labels").convert("L")
        picture = grey.point(lambda value: 150 + 0.41 * value).convert("RGB")
        pen, radius = ImageDraw.Draw(picture), 7 if len(findings) < 300 else 4
        for severity, sides in reversed(list(zip(SEVERITIES, _SIGN_SIDES, strict=True))):
            rows = np.unique(np.array([f.blame - 1 for f in findings if f.severity == severity], int))
            points = places(self.sheet, rows)[:, :2]
            for y, x in (points[np.isfinite(points[:, 0])] * view.scale).tolist():
                pen.regular_polygon((x, y, radius), sides, fill=SEVERITY_COLORS[severity], outline=_INK)
        return picture

    def chips(self, finding: Finding) -> dict[str, Image.Image]:
        """The image and the labels around the blamed region, outlined; nothing if it has no place on a map."""
        y, x, top, left, bottom, right = places(self.sheet, np.array([finding.blame - 1]))[0].tolist()
        if np.isnan(y):
            return {}
        # The chip stays within the region's own map wherever that is large enough.
        box = next(box for box in self.sheet.boxes.tolist() if y <= box[2] and x <= box[3])
        extent = max(bottom - top, right - left)
        side = max(min(max(_CONTEXT * extent, _FEWEST_PIXELS), box[2] - box[0], box[3] - box[1]), extent)
        top = max(min((top + bottom - side) / 2, box[2] - side), box[0])
        left = max(min((left + right - side) / 2, box[3] - side), box[1])
        view = View(left, top, CHIP_SIDE, CHIP_SIDE, CHIP_SIDE / side)
        mask, pictures = self._mask(view, finding.blame), {}
        for theme in ["image"] * self.backdrop.exists + ["labels"]:
            pictures[theme] = picture = self.picture(view, theme)
            for width, color in ((9, _INK), (7, SEVERITY_COLORS[finding.severity]), (3, _PAPER)):
                rim = np.asarray(mask.filter(ImageFilter.MaxFilter(width))) > np.asarray(mask)
                picture.paste(color, mask=Image.fromarray(rim))
        return pictures

    def _mask(self, view: View, region: int) -> Image.Image:
        if region <= self.sheet.run.scene.region_count:
            return Image.fromarray(self.sheet.region_ids(view) == region).convert("L")
        (shape,) = shapes_on_sheet(self.sheet, np.array([region - 1]))
        rows, columns = (np.indices((view.height, view.width)) + 0.5) / view.scale
        # Lines and points have no inside until they are widened.
        inside = shapely.contains_xy(shape.buffer(1 / view.scale), view.left + columns, view.top + rows)
        return Image.fromarray(inside).convert("L")
