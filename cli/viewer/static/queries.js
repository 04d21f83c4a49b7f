// The SPARQL editor and the box for DL queries. The regions in an answer light up on the map.

import { counted, element, fill, find, link, number, regionLink, table } from "./dom.js";
import { createEditor } from "./editor.js";
import { Latest, post, request } from "./server.js";

const SPARQL_WORDS = `SELECT DISTINCT CONSTRUCT DESCRIBE ASK WHERE OPTIONAL UNION MINUS FILTER EXISTS NOT BIND VALUES
  GROUP ORDER BY DESC ASC HAVING LIMIT OFFSET COUNT SUM AVG MIN MAX SAMPLE GROUP_CONCAT BOUND STR REGEX CONTAINS PREFIX`;
const MANCHESTER_WORDS = "and or not some only value min max exactly inverse Self";
const FIRST_QUERY = `# The largest regions that break a rule.
SELECT ?region ?class ?pixels ?rule
WHERE {
  ?region oc:hasLabelClass ?class ;
          oc:hasPixelCount ?pixels ;
          oc:hasFinding/oc:brokenRule ?rule .
}
ORDER BY DESC(?pixels)
LIMIT 100`;
const FORMATS = {
  csv: ["CSV", "csv"],
  json: ["JSON", "json"],
  geojson: ["GeoJSON", "geojson"],
  turtle: ["Turtle", "ttl"],
};

/** An editor, a button and an answer. A subclass has `words` to complete, and `ask`s and draws. */
class QueryPanel {
  #asking = new Latest();
  #onLight;
  #asked = "";
  regions = null;

  constructor(panel, onLight, editorOptions) {
    this.#onLight = onLight;
    this.results = find(".results", panel);
    const onRun = () => void this.run();
    this.editor = createEditor(find(".editor", panel), { ...editorOptions, words: () => this.words(), onRun });
    this.downloads = element("span.downloads");
    const hint = element("span.keys", element("kbd", "Ctrl"), element("kbd", "Enter"));
    fill(find(".actions", panel), element("button.primary", { onclick: onRun }, "Run"), hint, this.downloads);
  }

  /** Take the words of a new edition of the run, and ask it the last query again. */
  open(vocabulary) {
    this.vocabulary = vocabulary;
    if (this.#asked) this.run(this.#asked);
  }

  run(text = this.editor.getValue()) {
    this.#asked = text;
    return this.#asking.run(async (signal) => {
      const stop = () => {
        this.#asking.cancel();
        this.#asked = "";
        fill(this.results, element("p.remark", "Stopped."));
      };
      fill(this.downloads);
      fill(this.results, element("p.waiting", "Asking… ", link("Stop", stop)));
      this.regions = null;
      this.#onLight();
      await this.#reporting(async () => (this.regions = await this.ask(text, signal)), signal);
      this.#onLight();
    });
  }

  /** Offer the answer to a SPARQL query as files. */
  offer(query, formats) {
    const download = async (format) => {
      const response = await request(`api/sparql?format=${format}`, { method: "POST", body: query });
      const href = URL.createObjectURL(await response.blob());
      element("a", { href, download: `answer.${FORMATS[format][1]}` }).click();
      URL.revokeObjectURL(href);
    };
    fill(
      this.downloads,
      "Download",
      formats.map((format) => link(FORMATS[format][0], () => this.#reporting(() => download(format)))),
    );
  }

  async #reporting(work, signal) {
    try {
      await work();
    } catch (error) {
      if (!signal?.aborted) fill(this.results, element("pre.failure", error.message));
    }
  }
}

export class SparqlPanel extends QueryPanel {
  constructor(onLight) {
    super(find("#sparql-panel"), onLight, { mode: "sparql", label: "SPARQL query" });
    this.editor.setValue(FIRST_QUERY);
    find("#named-queries").onchange = ({ target }) => {
      this.editor.setValue(target.value);
      this.run();
    };
  }

  open(vocabulary) {
    super.open(vocabulary);
    const option = ({ name, purpose, text }) =>
      element("option", { value: text }, purpose ? `${name}: ${purpose}` : name);
    fill(
      find("#named-queries"),
      element("option", { disabled: true, selected: true }, "Named queries"),
      vocabulary.queries.map(option),
    );
    if (!this.results.hasChildNodes()) {
      const rows = Object.entries(vocabulary.prefixes).map(([prefix, iri]) => [`${prefix}:`, iri]);
      fill(
        this.results,
        element("p.remark", "These prefixes are predefined. Ctrl-Space completes a term."),
        table(null, rows),
      );
    }
  }

  words() {
    const { terms, prefixes } = this.vocabulary;
    const variables = new Set(this.editor.getValue().match(/\?\w+(?=\W)/g));
    return [
      ...SPARQL_WORDS.split(/\s+/),
      ...Object.keys(prefixes).map((prefix) => `${prefix}:`),
      ...terms,
      ...variables,
    ];
  }

  async ask(text, signal) {
    const { form, variables, numeric, rows, total, regions, warnings } = await post("api/sparql", text, signal);
    const lit = regions.length ? `, ${number(regions.length)} lit on the map` : "";
    fill(
      this.results,
      warnings.map((warning) => element("p.caution", warning)),
      form !== "ask" && element("p.total", counted(total, "row"), lit, firstOf(rows, total)),
      rows.length > 0 &&
        table(
          variables,
          rows.map((row) => row.map(cell)),
          (column) => numeric.includes(variables[column]),
        ),
    );
    this.offer(text, ["csv", form === "graph" ? "turtle" : "json", ...(regions.length ? ["geojson"] : [])]);
    return regions;
  }
}

export class DlPanel extends QueryPanel {
  constructor(onLight) {
    const placeholder = "A class expression, such as: Building and rcc8ec some WaterArea";
    super(find("#dl-panel"), onLight, { mode: null, label: "DL query", placeholder });
  }

  words() {
    return [
      ...MANCHESTER_WORDS.split(" "),
      ...this.vocabulary.names.map((name) => (/^[\w-]+$/.test(name) ? name : `'${name}'`)),
    ];
  }

  async ask(text, signal) {
    const answer = await post("api/dl", text, signal);
    const relatives = {
      Equivalent: answer.equivalents,
      Superclasses: answer.superclasses,
      Subclasses: answer.subclasses,
    };
    fill(
      this.results,
      !answer.is_satisfiable && element("p.caution", "The axioms allow no such thing, so each instance breaks a rule."),
      Object.entries(relatives).map(
        ([title, names]) => names.length > 0 && element("p", element("b", `${title}: `), names.join(", ")),
      ),
      Object.entries(answer.undecided).map(([why, count]) =>
        element("p", element("b", "Undecided: "), `${number(count)} (${why})`),
      ),
      element("p.total", counted(answer.instances.length, "instance"), firstOf(answer.rows, answer.instances.length)),
      table(
        null,
        answer.rows.map((row) => row.map(cell)),
      ),
    );
    const values = answer.instances.map((id) => `run:r${id}`).join(" ");
    if (values)
      this.offer(`SELECT * { VALUES ?region { ${values} } ?region oc:hasLabelClass ?class }`, ["csv", "geojson"]);
    return answer.instances;
  }
}

const firstOf = (rows, total) => rows.length < total && `; the first ${number(rows.length)} are listed`;

const cell = (text) => (/^run:r\d+$/.test(text) ? regionLink(text.slice("run:r".length)) : text);
