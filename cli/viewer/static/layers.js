// The bar of layers above the map, and the legend below it.

import { element, fill, find, number, sign } from "./dom.js";

export class Layers {
  #map;
  #onClass;
  #run;
  #hasImage = true;
  #theme = "labels";
  #opacity = null;

  /** `onFindings` is told whether to show all findings, and `onClass` the ids of a class that was clicked. */
  constructor(map, onFindings, onClass) {
    this.#map = map;
    this.#onClass = onClass;
    this.findings = element("input", { type: "checkbox", checked: true, onchange: onFindings });
  }

  open(run) {
    this.#run = run;
    this.#opacity ??= run.hasImage ? 0.45 : 0.6;
    if (this.#theme && !run.themes[this.#theme]) this.#theme = "labels";
    const changing = (change) => (event) => {
      change(event.target);
      this.#apply();
    };
    const image = {
      type: "checkbox",
      checked: this.#hasImage,
      onchange: changing((box) => (this.#hasImage = box.checked)),
    };
    const choice = (name, title) => {
      const onchange = changing(() => (this.#theme = name));
      return element(
        "label",
        element("input", { type: "radio", name: "theme", checked: name === this.#theme, onchange }),
        title,
      );
    };
    const oninput = changing((slider) => (this.#opacity = slider.valueAsNumber));
    fill(
      find("#layers"),
      run.hasImage && element("label", element("input", image), "Image"),
      element("label", this.findings, "Findings"),
      element(
        "div.segments",
        { role: "radiogroup", ariaLabel: "Layer" },
        run.hasImage && choice("", "None"),
        Object.entries(run.themes).map(([name, { title }]) => choice(name, title)),
      ),
      element(
        "label",
        "Opacity",
        element("input", { type: "range", min: 0, max: 1, step: 0.05, value: this.#opacity, oninput }),
      ),
    );
    this.#apply();
  }

  #apply() {
    const image = this.#run.hasImage && this.#hasImage ? { image: 1 } : {};
    this.#map.showLayers({ ...image, ...(this.#theme && { [this.#theme]: this.#opacity }) });
    const theme = this.#run.themes[this.#theme];
    fill(
      find("#legend"),
      element(
        "div.key",
        this.#others(),
        theme && (theme.isRamp ? ramp(theme) : theme.key.map((entry) => this.#entry(...entry))),
      ),
      element(
        "div.marks",
        Object.keys(this.#run.severityColors).map((severity) => element("span", sign(severity), severity)),
        element("span", element("span.swatch.hatched"), "involved"),
      ),
    );
  }

  /** A class can be clicked, so that no reader has to tell it by its colour. */
  #entry(name, color) {
    const swatch = element("span.swatch", { style: { background: color } });
    if (!this.#theme.endsWith("labels")) return element("span", swatch, name);
    return element("button", { title: "Light up this class", onclick: () => this.#pick(name) }, swatch, name);
  }

  /** The classes of shadows and features, which no layer shows. */
  #others() {
    const { classes, labels, regionCount } = this.#run;
    const groups = Map.groupBy(labels.subarray(regionCount), (label) => classes[label]);
    return [...groups].map(([name, { length }]) =>
      element(
        "button",
        { title: "Outline these", onclick: () => this.#pick(name) },
        element("span.swatch"),
        `${name} (${number(length)})`,
      ),
    );
  }

  #pick(name) {
    const { classes, labels } = this.#run;
    const ids = [];
    labels.forEach((label, row) => classes[label] === name && ids.push(row + 1));
    this.#onClass(ids);
  }
}

function ramp({ title, key }) {
  const background = `linear-gradient(to right, ${key.map(([, color]) => color)})`;
  return element(
    "span",
    element("b", title),
    key[0][0],
    element("span.ramp", { style: { background } }),
    key.at(-1)[0],
  );
}
