// The layer that lights regions up. It fetches tiles of region ids once and paints them here, so that a new
// selection shows at once, however many regions it has.

import { FOCUS, INVOLVED, KIND, KINDS, lineColor, paintRegions, paintSign, palette } from "./marks.js";
import { getBytes } from "./server.js";
import { SPECK, Signs } from "./signs.js";

// How far a sign can reach into the next tile.
const SIGN_REACH = 20;
const MANY_SIGNS = 400;

const keyOf = (x, y, z) => `${x} ${y} ${z}`;

export const Highlight = L.GridLayer.extend({
  initialize(run, options) {
    L.GridLayer.prototype.initialize.call(this, options);
    this.run = run;
    this.pixels = palette();
    this.colors = this.pixels.map((found, mark) => found && lineColor(mark));
    this.canvases = new Map();
    // The lowest first.
    this.signs = [];
    this.on("remove", () => this.signs.forEach(({ outlines }) => outlines.remove()));
    this.on("tileunload", ({ tile, coords }) => {
      tile.loading.abort();
      this.canvases.delete(keyOf(coords.x, coords.y, coords.z));
    });
    this.light(null, null);
  },

  /** `selection` has `groups` of ids by kind, `focus` a `region` and those `involved`. Their `places` come later. */
  light(selection, focus) {
    const marks = (this.marks = new Uint8Array(this.run.rowCount + 1));
    // The worst kind is written last.
    for (let kind = KINDS.length - 1; kind > 0; kind--) {
      for (const id of selection?.groups[KINDS[kind]] ?? []) marks[id] = kind;
    }
    for (const id of focus?.involved ?? []) marks[id] |= INVOLVED;
    if (focus) marks[focus.region] |= FOCUS;
    this.isVeiled = Boolean(selection?.isVeiled);

    if (selection?.places)
      selection.signs ??= new Signs(this.run, selection.places, (id) => marks[id] & KIND, this.colors);
    const around = (isFocus) => {
      const places = focus?.places?.filter(({ id }) => (id === focus.region) === isFocus) ?? [];
      return new Signs(this.run, places, (id) => marks[id], this.colors);
    };
    const signs = [selection?.signs, around(false), around(true)].filter(Boolean);
    for (const old of this.signs) if (!signs.includes(old)) old.outlines.remove();
    this.signs = signs;
    if (this._map) for (const { outlines } of signs) outlines.addTo(this._map);
    for (const canvas of this.canvases.values()) this.paint(canvas);
  },

  createTile(coords, done) {
    const { side } = this.run.tiles;
    const canvas = Object.assign(document.createElement("canvas"), { width: side, height: side, coords });
    canvas.loading = new AbortController();
    this.canvases.set(keyOf(coords.x, coords.y, coords.z), canvas);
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
    const signs = this.signsAt(canvas.coords.z);
    const radius = signs.length > MANY_SIGNS ? 3 : 4.5;
    const isNear = (offset) => offset > -SIGN_REACH && offset < side + SIGN_REACH;
    for (const { mark, x, y } of signs) {
      const [left, top] = [x - canvas.coords.x * side, y - canvas.coords.y * side];
      if (isNear(left) && isNear(top)) paintSign(context, left, top, radius, mark, this.colors[mark]);
    }
  },

  signsAt(zoom) {
    return this.signs.flatMap((signs) => signs.at(zoom));
  },

  /** The id under a point: a sign's if one is there, else the region's. 0 if there is none. */
  idAt(latlng) {
    const { side, margin } = this.run.tiles;
    const zoom = Math.round(this._map.getZoom());
    const point = this._map.project(latlng, zoom);
    const sign = this.signsAt(zoom).findLast(({ x, y }) => Math.hypot(x - point.x, y - point.y) < SPECK / 2);
    const { x, y } = point.floor();
    const ids = this.canvases.get(keyOf(Math.floor(x / side), Math.floor(y / side), zoom))?.ids;
    return sign?.id ?? ids?.[((y % side) + margin) * (side + 2 * margin) + (x % side) + margin] ?? 0;
  },
});
