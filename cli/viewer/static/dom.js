// Building the page. Text only ever goes in as text nodes, so nothing that a user wrote can become markup.

export const find = (selector, within = document) => within.querySelector(selector);

/** `element("a.quiet", {onclick}, "text", child)`. The properties are optional, and empty children are skipped. */
export function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    const { style, ...properties } = children.shift();
    Object.assign(made, properties);
    Object.assign(made.style, style);
  }
  return fill(made, ...children);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return parent;
}

/** Fill a box, and hide it if there is nothing to show. */
export function show(box, ...children) {
  box.hidden = !fill(box, ...children).hasChildNodes();
}

export const number = (value) => value.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** A severity's sign, whose shape tells it as well as its colour. */
export const sign = (severity) => element(`span.sign.${severity}`, { title: severity, role: "img" });

export const link = (text, onclick) => element("button.link", { onclick }, text);

/** Open a region wherever it is named. */
export const regionLink = (id) => element("a", { href: `#r${id}` }, `r${id}`);

export const withRegionLinks = (text) =>
  text.split(/\br(\d+)\b/).map((part, index) => (index % 2 ? regionLink(part) : part));

export const table = (header, rows, isNumeric = () => false) => {
  const row = (tag, cells) =>
    element(
      "tr",
      cells.map((cell, column) => element(isNumeric(column) ? `${tag}.number` : tag, cell)),
    );
  return element(
    "table",
    header && element("thead", row("th", header)),
    element(
      "tbody",
      rows.map((cells) => row("td", cells)),
    ),
  );
};
