// What stands in for things that the tiles of region ids cannot show: signs for specks, and the outlines of
// shadows and features.

import { INK, KIND } from "./marks.js";

// In pixels of the screen: a region smaller than this gets a sign, and no two signs share a cell of this size.
export const SPECK = 9;
const CELL = 14;
// Signs in more than this share of the sheet's cells would hide it, and point to nothing.
const CARPET = 0.4;
const FEW = 50;

/** The signs and outlines of some places, worked out once. `markOf` gives the mark of an id. */
export class Signs {
  #byZoom = new Map();

  constructor(run, places, markOf, colors) {
    Object.assign(this, { run, places, markOf });
    this.outlines = L.layerGroup();
    const drawn = places.filter((place) => place.shape);
    const draw = (shape, style) => {
      const pointToLayer = (_, point) => L.circleMarker(point, style);
      L.geoJSON(shape, { ...style, interactive: false, pointToLayer }).addTo(this.outlines);
    };
    for (const { shape } of drawn) draw(shape, { color: INK, weight: 3.5, fill: false });
    for (const { id, shape } of drawn) draw(shape, { color: colors[markOf(id)], weight: 1.5, fillOpacity: 0.2 });
  }

  /** The signs at one zoom, in that zoom's pixels. Of those in one cell, the worst is kept. */
  at(zoom) {
    if (!this.#byZoom.has(zoom)) {
      const [scale, cells] = [2 ** zoom, new Map()];
      for (const { id, x, y, top, left, bottom, right, shape } of this.places) {
        const isUndrawn = id > this.run.regionCount && !shape;
        if (Math.max(bottom - top, right - left) * scale >= SPECK && !isUndrawn) continue;
        const cell = Math.floor((x * scale) / CELL) * 2 ** 26 + Math.floor((y * scale) / CELL);
        const mark = this.markOf(id);
        if (!cells.has(cell) || (mark & KIND) < (cells.get(cell).mark & KIND)) {
          cells.set(cell, { id, mark, x: x * scale, y: y * scale });
        }
      }
      const room = this.run.sheet.width * this.run.sheet.height * (scale / CELL) ** 2;
      this.#byZoom.set(zoom, cells.size > Math.max(CARPET * room, FEW) ? [] : [...cells.values()]);
    }
    return this.#byZoom.get(zoom);
  }
}
