"""Map tiles. At zoom 0, a pixel of a tile is a pixel of the map."""

import io
import math

import numpy as np
from PIL import Image
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from kgseg.bridges.views.sheet import Sheet, View
from kgseg.cli.viewer.live import Edition

SIDE = 256
# A tile of ids reaches this far into its neighbours, so that the page can draw outlines across the seams.
MARGIN = 4
HIGHEST_ZOOM = 7
# However many maps there are, zooming out stops before a screen would need more than some hundreds of them.
_SMALLEST_MAP, _MANY_MAPS = 48, 400


def lowest_zoom(sheet: Sheet) -> int:
    if len(sheet.boxes) > _MANY_MAPS:
        return min(math.ceil(math.log2(_SMALLEST_MAP / np.median(sheet.boxes[:, 3] - sheet.boxes[:, 1]))), 0)
    return min(math.floor(math.log2(SIDE / max(sheet.height, sheet.width))), 0)


def tile(request: Request) -> Response:
    """A PNG of the image or of a theme; or for `ids`, the region ids as little-endian 32-bit integers."""
    edition: Edition = request.app.state.live.edition
    layer, address = request.path_params["layer"], request.path_params
    zoom = int(address["zoom"]) if address["zoom"].removeprefix("-").isdecimal() else math.inf
    if not lowest_zoom(edition.sheet) <= zoom <= HIGHEST_ZOOM or max(address["x"], address["y"]) > 2**31:
        raise HTTPException(404)
    scale, margin = 2.0**zoom, MARGIN * (layer == "ids")
    left, top = ((address[axis] * SIDE - margin) / scale for axis in "xy")
    view = View(left, top, SIDE + 2 * margin, SIDE + 2 * margin, scale)
    is_current = request.query_params.get("edition") == edition.name
    headers = {"Cache-Control": "private, max-age=86400" if is_current else "no-store"}
    if layer == "ids":
        content = edition.sheet.region_ids(view).astype("<i4").tobytes()
        return Response(content, headers=headers, media_type="application/octet-stream")
    if not (painter := edition.backdrop if layer == "image" else edition.themes.get(layer)):
        raise HTTPException(404)
    # The tile travels no farther than this machine, so compressing a photograph would only cost time.
    Image.fromarray(painter.paint(view)).save(png := io.BytesIO(), "PNG", compress_level=int(layer != "image"))
    return Response(png.getvalue(), headers=headers, media_type="image/png")
