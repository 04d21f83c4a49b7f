// The banners above the map: what went wrong, and what the last save changed.

import { element, find, link, number, show } from "./dom.js";

const RULES_SHOWN = 4;
const WARNINGS_SHOWN = 2;

export function showProblem(title, text) {
  const box = find("#error");
  // Filling it again would drop a selection that the user is about to copy.
  if (box.textContent !== (text ? title + text : "")) show(box, text && [element("b", title), element("pre", text)]);
}

/** `changes` counts the findings that `appeared` and are `gone`, by rule. A rule can go quiet for a typo: see `warnings`. */
export function showChanges(changes, warnings, onShowNew) {
  const box = find("#changes");
  if (!changes) return show(box);
  const total = (counts) => Object.values(counts).reduce((sum, count) => sum + count, 0);
  const lines = [
    ["+", changes.appeared],
    ["−", changes.gone],
  ].flatMap(([sign, counts]) =>
    Object.entries(counts).map(([rule, count]) => element("li", element("b", sign + number(count)), ` ${rule}`)),
  );
  const news = lines.length
    ? `${number(total(changes.appeared))} appeared, ${number(total(changes.gone))} went`
    : "no finding changed";
  show(
    box,
    element("button.close", { ariaLabel: "Dismiss", onclick: () => show(box) }, "×"),
    element("b", `Saved at ${new Date().toLocaleTimeString()}: ${news}. `),
    total(changes.appeared) > 0 && link("Show the new ones", onShowNew),
    element(
      "ul",
      lines.slice(0, RULES_SHOWN),
      lines.length > RULES_SHOWN && element("li", `and ${lines.length - RULES_SHOWN} more rules`),
    ),
    ...warnings.slice(0, WARNINGS_SHOWN).map((warning) => element("p", element("b", "Warning: "), warning)),
  );
}
