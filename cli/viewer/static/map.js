// The map. Its coordinates are the pixels of the sheet on which the server lays out the run's maps, as [y, x].

import { element, find, show } from "./dom.js";
import { Highlight } from "./highlight.js";
import { locate } from "./server.js";

const PIXELS = L.extend({}, L.CRS.Simple, { transformation: new L.Transformation(1, 0, 1, 0) });
// Going to a region shows this many times its extent, and no fewer pixels of the map than these.
const CONTEXT = 2.5;
const FEWEST_PIXELS = 64;

export class MapView {
  #map = L.map("map", { crs: PIXELS, attributionControl: false, preferCanvas: true, fadeAnimation: false });
  #layers = new Map();
  #highlight;
  #selection = null;
  #focus = null;
  #run;

  /** `onPick` is given the id that was clicked, or 0. */
  constructor(onPick) {
    this.#map.on("click", ({ latlng }) => onPick(this.#highlight?.idAt(latlng)));
    this.#map.on("mousemove", ({ latlng }) => this.#tellWhatIsAt(latlng));
    this.#map.on("zoomend", () => find("#map").classList.toggle("stretched", !Number.isInteger(this.#map.getZoom())));
    this.#map.on("mouseout", () => show(find("#pointer")));
    const whole = element("a.everything", { href: "#", role: "button", title: "Show everything" });
    L.DomEvent.on(whole, "click dblclick", L.DomEvent.stop).on(whole, "click", () => this.showEverything());
    this.#map.zoomControl.getContainer().append(whole);
    new ResizeObserver(() => this.#map.invalidateSize()).observe(find("#map"));
  }

  open(run) {
    this.#run = run;
    this.#selection = this.#focus = null;
    for (const layer of [...this.#layers.values(), this.#highlight]) layer?.remove();
    this.#layers.clear();
    L.setOptions(this.#map, { minZoom: run.tiles.minZoom, maxZoom: run.tiles.maxZoom });
    this.#highlight = new Highlight(run, { ...this.#tileOptions(), zIndex: 3 }).addTo(this.#map);
  }

  /** Show just these tile layers, the first lowest. Each is a name and an opacity. */
  showLayers(opacities) {
    for (const [name, layer] of this.#layers) if (!(name in opacities)) layer.remove();
    for (const [index, [name, opacity]] of Object.entries(opacities).entries()) {
      const address = `tiles/${name}/{z}/{x}/{y}?edition=${this.#run.edition}`;
      if (!this.#layers.has(name)) this.#layers.set(name, L.tileLayer(address, this.#tileOptions()));
      this.#layers.get(name).setOpacity(opacity).setZIndex(index).addTo(this.#map);
    }
  }

  /** Light up `groups` of ids by kind, or nothing. With `isVeiled`, the rest of the map is dimmed. */
  async select(groups, { isVeiled = true, withSigns = true } = {}) {
    const selection = (this.#selection = groups && { groups, isVeiled });
    this.#relight();
    const ids = Object.values(groups ?? {})
      .flat()
      .filter((id) => withSigns || id > this.#run.regionCount);
    if (ids.length) {
      const places = (selection.places = await locate(ids));
      const view = this.#map.getBounds();
      const isInView = ({ top, left, bottom, right }) =>
        view.intersects([
          [top, left],
          [bottom, right],
        ]);
      const isHidden = isVeiled && selection === this.#selection && places.length > 0 && !places.some(isInView);
      if (isHidden && !this.#focus) this.showEverything();
      this.#relight();
    }
  }

  /** Outline one region, and hatch those involved with it. `goTo` is an id to bring into view. */
  async focus(region, involved = [], goTo = null) {
    const focus = (this.#focus = region ? { region, involved } : null);
    this.#relight();
    if (!focus) return;
    focus.places = await locate([region, ...involved]);
    const place = focus.places.find(({ id }) => id === goTo);
    if (place && focus === this.#focus) {
      const reach =
        Math.max(CONTEXT * (place.bottom - place.top), CONTEXT * (place.right - place.left), FEWEST_PIXELS) / 2;
      const [y, x] = [(place.top + place.bottom) / 2, (place.left + place.right) / 2];
      const [top, left, bottom, right] = this.#mapAt(place.y, place.x)?.box ?? [
        place.top,
        place.left,
        place.bottom,
        place.right,
      ];
      const isWhole = 2 * reach > Math.max(bottom - top, right - left);
      this.goTo(isWhole ? [top, left, bottom, right] : [y - reach, x - reach, y + reach, x + reach]);
    }
    this.#relight();
  }

  goTo([top, left, bottom, right]) {
    const covered = find("#inspector").offsetWidth;
    const padding = { paddingTopLeft: [12, 12], paddingBottomRight: [covered + 24, 12] };
    this.#map.fitBounds(
      [
        [top, left],
        [bottom, right],
      ],
      { ...padding, animate: false },
    );
  }

  /** Only this view lies between whole zooms, at which tiles are sharp but the map might fill half the screen. */
  showEverything() {
    this.#map.invalidateSize();
    this.#map.options.zoomSnap = 0;
    this.#map.fitBounds(this.#tileOptions().bounds, { padding: [12, 12], animate: false });
    this.#map.options.zoomSnap = 1;
  }

  #relight() {
    this.#highlight.light(this.#selection, this.#focus);
  }

  #tileOptions() {
    const { sheet, tiles } = this.#run;
    const bounds = [
      [0, 0],
      [sheet.height, sheet.width],
    ];
    return { bounds, tileSize: tiles.side, minZoom: tiles.minZoom, maxZoom: tiles.maxZoom, updateWhenZooming: false };
  }

  #mapAt(y, x) {
    return this.#run.maps.find(({ box }) => y >= box[0] && x >= box[1] && y < box[2] && x < box[3]);
  }

  #tellWhatIsAt(latlng) {
    const id = this.#highlight?.idAt(latlng);
    if (!id) return show(find("#pointer"));
    const { classes, labels, maps } = this.#run;
    const file = maps.length > 1 && this.#mapAt(latlng.lat, latlng.lng)?.name;
    show(find("#pointer"), `r${id}  ${classes[labels[id - 1]]}`, file && `  in ${file}`);
  }
}
