// The rules with their counts, and the findings of the chosen one.

import { counted, element, fill, find, link, number, sign, table } from "./dom.js";
import { Latest, get } from "./server.js";

export class Rules {
  #onLight;
  #onFinding;
  #run;
  // What the findings are narrowed to: {}, {rule} or {appeared}.
  #filter = {};
  #findings = [];
  #total = 0;
  #current = -1;
  #blamed = null;
  #loading = new Latest();

  /** `onLight` is called when other regions are to be lit, and `onFinding` with a finding that is stepped to. */
  constructor(onLight, onFinding) {
    this.#onLight = onLight;
    this.#onFinding = onFinding;
  }

  /** The blamed regions by severity. */
  get blamed() {
    return this.#blamed;
  }

  get isNarrowed() {
    return Object.keys(this.#filter).length > 0;
  }

  open(run) {
    this.#run = run;
    return this.choose(run.rules.some(({ rule }) => rule === this.#filter.rule) ? this.#filter : {});
  }

  choose(filter) {
    this.#filter = filter;
    this.#drawRules();
    return this.#loading.run(async (signal) => {
      const { total, items, blamed } = await get(`api/findings?${new URLSearchParams(filter)}`, signal);
      [this.#total, this.#findings, this.#blamed, this.#current] = [total, items, blamed, -1];
      this.#drawFindings();
      find("#findings").scrollTop = 0;
      await this.#onLight();
    });
  }

  /** Go so many findings down the list. */
  async step(by) {
    const wanted = Math.min(Math.max(this.#current + by, 0), this.#total - 1);
    if (wanted >= this.#findings.length) await this.#more();
    if (this.#findings[wanted]) this.#visit(wanted);
  }

  #more() {
    return this.#loading.run(async (signal) => {
      const address = `api/findings?${new URLSearchParams({ ...this.#filter, start: this.#findings.length })}`;
      this.#findings.push(...(await get(address, signal)).items);
      this.#drawFindings();
    });
  }

  #visit(index) {
    this.#current = index;
    this.#markCurrent();
    find("#findings [aria-current=true]").scrollIntoView({ block: "nearest" });
    this.#onFinding(this.#findings[index]);
  }

  #drawRules() {
    const { rules, findingCount, warnings, suspects } = this.#run;
    const { broken = [], unbroken = [] } = Object.groupBy(rules, (rule) => (rule.broken ? "broken" : "unbroken"));
    const row = (filter, isChosen, ...content) =>
      element("button.rule", { ariaPressed: String(isChosen), onclick: () => this.choose(filter) }, content);
    const ruleRow = (account) =>
      row(
        { rule: account.rule },
        account.rule === this.#filter.rule,
        sign(account.severity),
        element("span.name", account.rule, remark(account)),
        element("span.count", number(account.broken)),
      );
    const opened = new Set([...document.querySelectorAll("#rules details[open]")].map(({ id }) => id));
    const fold = (id, title, content) =>
      element("details", { id, open: opened.has(id) }, element("summary", title), content);
    fill(
      find("#rules"),
      row({}, !this.isNarrowed, element("span.name", "All findings"), element("span.count", number(findingCount))),
      broken.map(ruleRow),
      unbroken.length > 0 &&
        fold("unbroken", `${counted(unbroken.length, "rule")} with no finding`, unbroken.map(ruleRow)),
      suspects.length > 0 && fold("suspects", "What suspect regions touch", suspectTable(suspects)),
      warnings.length > 0 &&
        fold(
          "warnings",
          `${counted(warnings.length, "warning")} about the run`,
          warnings.map((text) => element("p", text)),
        ),
    );
  }

  #drawFindings() {
    const account = this.#run.rules.find(({ rule }) => rule === this.#filter.rule);
    const title = counted(this.#total, this.#filter.appeared ? "new finding" : "finding");
    fill(
      find("#findings-head"),
      element("h2", title, this.#total > 1 && ", worst first"),
      this.#total > 0 &&
        element("span.keys", { title: "Next and previous" }, element("kbd", "j"), "↓ ", element("kbd", "k"), "↑"),
      account && element("p", tally(account)),
    );
    const item = (finding, index) =>
      element(
        "li",
        element(
          "button",
          { onclick: () => this.#visit(index) },
          element("span.name", sign(finding.severity), element("b", `r${finding.region}`), finding.summary),
          element("span.remark", finding.accepted && "Accepted. ", account ? finding.message : finding.rule),
        ),
      );
    const rest = this.#total - this.#findings.length;
    fill(
      find("#findings"),
      this.#findings.map(item),
      rest > 0 &&
        element(
          "li.more",
          link(`${number(rest)} more`, () => this.#more()),
        ),
    );
    this.#markCurrent();
  }

  #markCurrent() {
    [...find("#findings").children].forEach((item, index) => (item.ariaCurrent = String(index === this.#current)));
  }
}

function remark({ never_fires, undecided }) {
  const text = never_fires ? "can never fire" : undecided ? `${number(undecided)} undecided` : "";
  return text && element("span.remark", text);
}

function tally({ source, file, checked, why_undecided, never_fires }) {
  const reasons = Object.entries(why_undecided).map(([why, count]) => ` ${number(count)} undecided: ${why}.`);
  const origin = `${source === "owl" ? "Axiom" : "Shape"} of ${file}`;
  return never_fires
    ? `${origin}. It can never fire: ${never_fires}`
    : `${origin}. ${number(checked)} checked.${reasons.join("")}`;
}

function suspectTable(suspects) {
  const rows = suspects.map((row) => [
    `${row.relation} ${row.neighbour}`,
    number(row.regions),
    row.explanations.join(", "),
  ]);
  return table(["Relation", "Regions", "Would explain it"], rows, (column) => column === 1);
}
