// One card per dataset: ranked samples, why they match, and where the cells are.
import { chips, count, el, plural, table } from "./common.js";

const SAMPLES_SHOWN = 10, SHARED_ENDING = 12;

export class DatasetCard {
  constructor(onSampleChosen) {
    this.onSampleChosen = onSampleChosen;
    this.head = el("div");
    this.samples = el("div", { className: "samples" });
    this.why = el("div", { className: "why" });
    this.picture = el("figure");
    this.node = el("section", { className: "card dataset" },
      this.head, el("div", { className: "columns" }, this.samples, this.why, this.picture));
  }

  update(result, inTissue) {
    this.node.classList.toggle("unsearched", !result.searched);
    this.head.replaceChildren(...heading(result));
    this.samples.replaceChildren(...(result.searched ? this.ranking(result, inTissue) : []));
    this.why.replaceChildren(...(result.searched ? explanation(result) : []));
  }

  ranking(result, inTissue) {
    const shown = this.showAll ? result.samples : result.samples.slice(0, SAMPLES_SHOWN);
    const names = withoutSharedEnding(result.samples.map((sample) => sample.name));
    const widest = Math.max(...result.samples.map((sample) => sample.percent), 1);
    const rows = shown.map(({ name, percent, matches, denominator, markers_missing }, n) => [
      el("span", { title: name, className: "name" },
        inTissue ? el("button", { className: "link", onclick: () => this.onSampleChosen(name) }, names[n]) : names[n],
        chips(markers_missing.filter((marker) => !result.samples[0].markers_missing.includes(marker)).map((marker) => `no ${marker}`), "missing")),
      bar(percent / widest),
      `${percent.toFixed(1)}%`,
      `${count(matches)} / ${count(denominator)}`,
    ]);
    const toggle = el("button", {
      className: "link more",
      onclick: () => {
        this.showAll = !this.showAll;
        this.update(result, inTissue);
        this.samples.querySelector(".more").focus();
      },
    }, this.showAll ? "Show fewer" : `Show all ${result.samples.length} samples`);
    const ranked = table(["Sample", "", "Matching", "Cells"], rows, [2, 3]);
    return result.samples.length > SAMPLES_SHOWN ? [ranked, toggle] : [ranked];
  }
}

function heading(result) {
  const denominator = result.samples.reduce((sum, sample) => sum + sample.denominator, 0);
  const remarks = [
    ...result.notes,
    result.pregate.length && `Pre-gate: ${result.pregate.join(", ")}.`,
    result.near_misses.length && `Channels with close names: ${result.near_misses.join(", ")}.`,
  ];
  const verdict = result.searched
    ? [el("strong", { className: "matches" }, count(result.matches)), ` of ${plural(denominator, "cell")} match, at threshold ${result.threshold}`]
    : [`Not searched, as ${result.reason}.`];
  return [
    el("h2", {}, result.name, chips([result.platform]), chips(result.markers_missing.map((name) => `missing ${name}`), "missing")),
    el("p", {}, verdict),
    ...remarks.filter(Boolean).map((remark) => el("p", { className: "muted" }, remark)),
  ];
}

function explanation({ explanation: terms }) {
  if (!terms.length) return [el("p", { className: "muted" }, "No cell matches. Lower the threshold to see the nearest ones.")];
  const low = terms.some((term) => Math.min(term.label_score, term.mean_score) < 0) ? -10 : 0;
  const place = (score) => Math.min((score - low) / (10 - low), 1);
  const rows = terms.map((term) => [
    el("code", {}, term.term),
    bar(place(term.mean_score), el("span", { className: "tick", style: { left: `${100 * place(term.label_score)}%` } })),
    term.mean_score.toFixed(1),
  ]);
  return [table(["Why they match", "", "Mean"], rows, [2]),
    el("p", { className: "muted" }, "Bar: the matches' mean score. Tick: the label's.")];
}

function bar(share, ...marks) {
  return el("span", { className: "bar" }, el("span", { className: "fill", style: { width: `${100 * share}%` } }), marks);
}

function withoutSharedEnding(names) {
  let shared = 0;
  while (names.every((name) => shared < name.length - 1 && name.at(-shared - 1) === names[0].at(-shared - 1))) shared++;
  return names.length < 2 || shared < SHARED_ENDING ? names : names.map((name) => `${name.slice(0, -shared)}…`);
}
