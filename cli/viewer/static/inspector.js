// What `kgseg explain` says of one region. The facts come at once, and Pellet's reasons follow.

import { counted, element, find, number, regionLink, show, sign, table, withRegionLinks } from "./dom.js";
import { Latest, get } from "./server.js";

// Someone who holds a key down to step through findings should not queue a question to Pellet for each.
const SETTLE_MS = 120;
const LABELS_SHOWN = 8;

export class Inspector {
  #map;
  #loading = new Latest();
  region = 0;

  constructor(map) {
    this.#map = map;
  }

  /** `goTo` is an id to bring into view. */
  open(region, goTo = null) {
    if (!region) return this.close();
    this.region = region;
    history.replaceState(null, "", `#r${region}`);
    return this.#loading.run(async (signal) => {
      let facts;
      try {
        facts = await get(`api/regions/${region}`, signal);
        this.#draw(facts, null);
        find("#inspector").scrollTop = 0;
        await this.#map.focus(region, facts.involved, goTo);
        await new Promise((resume) => setTimeout(resume, SETTLE_MS));
        this.#draw(facts, await get(`api/regions/${region}/reasons`, signal));
      } catch (error) {
        if (!signal.aborted) this.#draw(facts ?? { region }, null, error.message);
      }
    });
  }

  close() {
    this.#loading.cancel();
    this.region = 0;
    history.replaceState(null, "", location.pathname);
    show(find("#inspector"));
    return this.#map.focus(null);
  }

  #draw(facts, reasons, failure = "") {
    const [x, y] = reasons?.place?.map((coordinate) => Number(coordinate.toPrecision(10))) ?? [];
    show(
      find("#inspector"),
      element("button.close", { ariaLabel: "Close", onclick: () => this.close() }, "×"),
      element("h2", `r${facts.region}`, element("span", facts.summary)),
      facts.file && element("p.remark", facts.file),
      element("p.remark", x !== undefined && `x ${x}, y ${y}`),
      failure && element("p.failure", failure),
      facts.summary && body(facts, reasons, failure),
    );
  }
}

function body(facts, reasons, failure) {
  const clashOf = (finding) => reasons?.clashes.find(({ rule }) => rule === finding.rule);
  return [
    facts.findings.map((finding) => ownFinding(finding, clashOf(finding))),
    !facts.findings.length && element("p", "It breaks no rule itself."),
    section(
      `Has a part in ${counted(facts.partCount, "finding")}`,
      facts.partIn.map((finding) => foreignFinding(finding, facts.region)),
    ),
    reasons ? inferred(reasons) : !failure && element("p.waiting", "Asking Pellet for the reasons…"),
    fold(
      "Measured",
      table(null, facts.measurements, (column) => column === 1),
      true,
    ),
    reasons && fold(counted(reasons.neighbourCount, "neighbour"), element("ul", reasons.neighbours.map(neighbour))),
  ];
}

function ownFinding(finding, clash) {
  const labels = clash?.fitting?.map(([name, chance]) => (chance === null ? name : `${name} (${chance.toFixed(2)})`));
  const more = labels?.length > LABELS_SHOWN ? ` and ${labels.length - LABELS_SHOWN} more` : "";
  return element(
    `section.finding.${finding.severity}`,
    element("h3", sign(finding.severity), finding.rule),
    element("p", withRegionLinks(finding.message)),
    clash?.justifications.map(axioms),
    element(
      "p",
      "Most likely wrong: ",
      regionLink(finding.blame),
      finding.blame !== finding.region && ` (${finding.blame_summary})`,
      chance(finding),
    ),
    labels && element("p", `Labels that would fit: ${labels.slice(0, LABELS_SHOWN).join(", ") || "none"}${more}`),
    finding.accepted && element("p", `Accepted: ${finding.accepted}`),
  );
}

function foreignFinding(finding, region) {
  return element(
    `section.finding.${finding.severity}`,
    element("h3", sign(finding.severity), finding.rule),
    element("p", regionLink(finding.region), ` (${finding.summary}): `, withRegionLinks(finding.message)),
    finding.blame === region &&
      element("p", element("b", "This region is the most likely to be wrong"), chance(finding)),
  );
}

function inferred({ inferences, undecided, candidates }) {
  const inference = ({ name, observed, justification }) =>
    element(
      "details",
      element("summary", element("b", name), observed.length > 0 && `: ${observed.join(" and ")}`),
      axioms(justification),
    );
  return [
    section("Inferred to be", inferences.map(inference)),
    section(
      "Could be explained by",
      candidates.map((text) => element("p", text)),
    ),
    section(
      "Undecided",
      Object.entries(undecided).map(([rule, why]) => element("p", rule, element("span.remark", why))),
    ),
  ];
}

const chance = (finding) => finding.chance !== null && `, with a chance of ${Math.round(100 * finding.chance)}%`;

const axioms = (justification) =>
  element(
    "ul.axioms",
    justification.map(({ axiom, file }) => element("li", element("code", axiom), element("span.remark", file))),
  );

function neighbour({ region, summary, relation, shared_length: length, overlap_area: area }) {
  const rounded = (value) => number(Number(value.toPrecision(3)));
  const shared = area
    ? ` over ${rounded(area)} m²`
    : length
      ? ` along ${rounded(length)} m`
      : length === 0
        ? " at a corner"
        : "";
  return element("li", regionLink(region), ` ${summary}`, element("span.remark", relation + shared));
}

const section = (title, content) => content.length > 0 && [element("h4", title), content];

const fold = (title, content, open = false) => element("details.part", { open }, element("summary", title), content);
