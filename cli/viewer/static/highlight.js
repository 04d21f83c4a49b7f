// The layer that lights regions up. It fetches tiles of region ids once and paints them here, so that a new
// selection shows at once, however many regions it has.

import { FOCUS, INK, INVOLVED, KIND, KINDS, lineColor, paintRegions, paintSign, palette } from "./marks.js";
import { getBytes } from "./server.js";

// In pixels of the screen: a region smaller than this gets a sign, and no two signs share a cell of this size.
const SPECK = 9;
const SIGN_CELL = 14;
const SIGN_REACH = 20;
const MANY_SIGNS = 400;

export const Highlight = L.GridLayer.extend({
  initialize(run, options) {
    L.GridLayer.prototype.initialize.call(this, options);
    this.run = run;
    this.pixels = palette();
    this.colors = this.pixels.map((found, mark) => found && lineColor(mark));
    this.canvases = new Map();
    this.shapes = L.layerGroup();
    this.on("add", () => this.shapes.addTo(this._map));
    this.on("remove", () => this.shapes.remove());
    this.on("tileunload", ({ tile, coords }) => {
      tile.loading.abort();
      this.canvases.delete(String([coords.x, coords.y, coords.z]));
    });
    this.light(null, null);
  },

  /** `selection` has `groups` of ids by kind, `focus` a `region` and those `involved`; each has their `places`. */
  light(selection, focus) {
    const marks = (this.marks = new Uint8Array(this.run.rowCount + 1));
    // The worst kind is written last.
    for (const kind of KINDS.toReversed()) for (const id of selection?.groups[kind] ?? []) marks[id] = KINDS.indexOf(kind);
    for (const id of focus?.involved ?? []) marks[id] |= INVOLVED;
    if (focus) marks[focus.region] |= FOCUS;
    marks[0] = 0;
    this.isVeiled = Boolean(selection?.isVeiled);
    const urgency = ({ id }) => (marks[id] & FOCUS ? 0 : marks[id] & KIND || KIND);
    const places = new Map([...(selection?.places ?? []), ...(focus?.places ?? [])].map((place) => [place.id, place]));
    this.places = [...places.values()].sort((one, other) => urgency(one) - urgency(other));
    this.signsByZoom = new Map();
    this.drawShapes();
    for (const canvas of this.canvases.values()) this.paint(canvas);
  },

  createTile(coords, done) {
    const { side } = this.run.tiles;
    const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side, coords });
    canvas.loading = new AbortController();
    this.canvases.set(String([coords.x, coords.y, coords.z]), canvas);
    getBytes(`tiles/ids/${coords.z}/${coords.x}/${coords.y}?edition=${this.run.edition}`, canvas.loading.signal).then(
      (bytes) => {
        canvas.ids = new Int32Array(bytes);
        this.paint(canvas);
        done(null, canvas);
      },
      (error) => canvas.loading.signal.aborted || done(error, canvas),
    );
    return canvas;
  },

  paint(canvas) {
    if (!canvas.ids) return;
    const { side, margin } = this.run.tiles;
    const context = canvas.getContext("2d");
    paintRegions(context, canvas.ids, margin, this.marks, this.pixels, this.isVeiled);
    const signs = this.signs(canvas.coords.z);
    const radius = signs.length > MANY_SIGNS ? 3 : 4.5;
    const isNear = (offset) => offset > -SIGN_REACH && offset < side + SIGN_REACH;
    for (const { id, x, y } of signs.toReversed()) {
      const [left, top] = [x - canvas.coords.x * side, y - canvas.coords.y * side];
      if (isNear(left) && isNear(top)) paintSign(context, left, top, radius, this.marks[id], this.colors[this.marks[id]]);
    }
  },

  /** The signs at one zoom, the most urgent first, in that zoom's pixels. */
  signs(zoom) {
    if (!this.signsByZoom.has(zoom)) {
      const [scale, cells] = [2 ** zoom, new Map()];
      for (const { id, x, y, top, left, bottom, right, shape } of this.places) {
        const isSpeck = Math.max(bottom - top, right - left) * scale < (this.marks[id] & FOCUS ? 2 * SPECK : SPECK);
        const cell = Math.floor((x * scale) / SIGN_CELL) * 2 ** 26 + Math.floor((y * scale) / SIGN_CELL);
        const isUndrawn = id > this.run.regionCount && !shape;
        if ((isSpeck || isUndrawn) && !cells.has(cell)) cells.set(cell, { id, x: x * scale, y: y * scale });
      }
      this.signsByZoom.set(zoom, [...cells.values()]);
    }
    return this.signsByZoom.get(zoom);
  },

  /** Shadows and features are not in the raster of ids, and come as geometries. */
  drawShapes() {
    this.shapes.clearLayers();
    const drawn = this.places.filter((place) => place.shape).toReversed();
    const draw = (shape, style) =>
      L.geoJSON(shape, { ...style, interactive: false, pointToLayer: (_, point) => L.circleMarker(point, style) }).addTo(this.shapes);
    for (const { shape } of drawn) draw(shape, { color: INK, weight: 3.5, fill: false });
    for (const { id, shape } of drawn) draw(shape, { color: this.colors[this.marks[id]], weight: 1.5, fillOpacity: 0.2 });
  },

  /** The id under a point: a sign's if one is there, else the region's. 0 if there is none. */
  idAt(latlng) {
    const { side, margin } = this.run.tiles;
    const zoom = Math.round(this._map.getZoom());
    const point = this._map.project(latlng, zoom);
    const sign = this.signs(zoom).find(({ x, y }) => Math.abs(x - point.x) < SPECK / 2 && Math.abs(y - point.y) < SPECK / 2);
    const { x, y } = point.floor();
    const ids = this.canvases.get(String([Math.floor(x / side), Math.floor(y / side), zoom]))?.ids;
    return sign?.id ?? ids?.[((y % side) + margin) * (side + 2 * margin) + (x % side) + margin] ?? 0;
  },
});
