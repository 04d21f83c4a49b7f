// Joins the parts of the page, and keeps them on the latest edition of the run.

import { element, fill, find } from "./dom.js";
import { Inspector } from "./inspector.js";
import { Layers } from "./layers.js";
import { MapView } from "./map.js";
import { showChanges, showProblem } from "./notices.js";
import { DlPanel, SparqlPanel } from "./queries.js";
import { Rules } from "./rules.js";
import { get, getBytes } from "./server.js";

const POLL_MS = 400;
const STEP_KEYS = { j: 1, k: -1, ArrowDown: 1, ArrowUp: -1 };

const map = new MapView((id) => inspector.open(id));
const inspector = new Inspector(map);
const layers = new Layers(map, light, lightClass);
const rules = new Rules(light, (finding) => inspector.open(finding.region, finding.blame));
const panels = { "sparql-panel": new SparqlPanel(light), "dl-panel": new DlPanel(light) };
let tab = "rules-panel";
let litClass = null;
let run = null;

/** Light up what the open tab is about. */
function light() {
  litClass = null;
  const regions = panels[tab]?.regions;
  if (regions?.length) return map.select({ result: regions });
  if (tab === "rules-panel" && rules.isNarrowed) return map.select(rules.blamed);
  return map.select(layers.findings.checked && !regions ? rules.blamed : null, { isVeiled: false });
}

function lightClass(ids) {
  if (litClass === ids[0]) return light();
  litClass = ids[0];
  return map.select({ result: ids }, { withSigns: false, isVeiled: ids[0] <= run.regionCount });
}

function openTab(id) {
  tab = id;
  for (const button of document.querySelectorAll("[role=tab]")) {
    const panel = button.getAttribute("aria-controls");
    button.ariaSelected = String(panel === id);
    find(`#${panel}`).hidden = panel !== id;
  }
  document.body.classList.toggle("wide", id in panels);
  panels[id]?.editor.focus();
  light();
}

function goTo(text) {
  const id = Number(text.match(/^(?:#|run:)?r?(\d+)$/i)?.[1]);
  const sheetMap =
    run.maps.find(({ name }) => name === text) ?? (!id && run.maps.find(({ name }) => name.includes(text)));
  if (sheetMap) map.goTo(sheetMap.box);
  else if (id) inspector.open(id, id);
  return Boolean(sheetMap || id);
}

async function openEdition() {
  const [outline, labels, vocabulary] = await Promise.all([
    get("api/run"),
    getBytes("api/labels"),
    get("api/vocabulary"),
  ]);
  const before = run;
  run = { ...outline, labels: new Int16Array(labels) };
  for (const [severity, color] of Object.entries(run.severityColors))
    document.documentElement.style.setProperty(`--${severity}`, color);
  document.title = `${run.name} · kgseg`;
  fill(find("#name"), run.name);
  fill(find("#headline"), run.headline);
  fill(find("#map-names"), run.maps.length > 1 && run.maps.map(({ name }) => element("option", { value: name })));
  find("#go input").placeholder = run.maps.length > 1 ? "Go to r412 or a file" : "Go to r412";
  showChanges(run.changes, run.warnings, () => rules.choose({ appeared: 1 }).then(() => openTab("rules-panel")));
  map.open(run);
  layers.open(run);
  if (JSON.stringify(before?.sheet) !== JSON.stringify(run.sheet)) map.showEverything();
  for (const panel of Object.values(panels)) panel.open(vocabulary);
  await rules.open(run);
  // An id means another region once the map has changed, and shadows are numbered anew by any edit.
  const isStillThere = before?.regionsKey === run.regionsKey && inspector.region <= run.regionCount;
  if (before) inspector.open(isStillThere ? inspector.region : 0);
  else if (location.hash) goTo(location.hash);
}

async function poll() {
  try {
    const { edition, error, watching, imageProblem } = await get("api/status");
    find("#watching").hidden = !watching;
    if (edition !== run?.edition) await openEdition();
    if (error) showProblem("The last save could not be used, so the run before it is shown.", error);
    else showProblem("", imageProblem);
  } catch (error) {
    showProblem("The run cannot be shown. Is kgseg serve still running?", error.message);
  }
  setTimeout(poll, POLL_MS);
}

for (const button of document.querySelectorAll("[role=tab]"))
  button.onclick = () => openTab(button.getAttribute("aria-controls"));

find("#go").onsubmit = (event) => {
  event.preventDefault();
  const input = event.target.elements.to;
  input.ariaInvalid = String(!goTo(input.value.trim()));
  if (input.ariaInvalid === "false") input.blur();
};

addEventListener("hashchange", () => location.hash && goTo(location.hash));

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("#go, .editor, select")) return;
  // The map and the inputs have their own use for the arrows.
  const isTaken = event.key.startsWith("Arrow") && event.target.closest("main");
  if (event.key === "Escape") inspector.close().then(light);
  if (event.key in STEP_KEYS && tab === "rules-panel" && !isTaken) {
    event.preventDefault();
    rules.step(STEP_KEYS[event.key]);
  }
});

poll();
