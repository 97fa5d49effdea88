// The search box: completion, how the text was read, and errors marked in place.
import { byId, call, chips, el } from "./common.js";

const MOST_COMPLETIONS = 8;
const TYPING_PAUSE_MS = 350;
const SCALES = {
  absolute: "an absolute MEM label",
  relative: "a relative MEM label",
  calibrated: "a description, calibrated per dataset",
};

const input = byId("query"), list = byId("completions"), reading = byId("reading");
const key = (name) => name.toLowerCase().replace(/[^\p{L}\p{N}]/gu, "");
let catalog = { markers: [], labels: [], datasets: [] };
let options = [], active = -1, timer, readings = 0;

export function useCatalog(contents) {
  catalog = contents;
}

export async function showReading(text) {
  const mine = cancelReading();
  if (!text.trim()) return reading.replaceChildren();
  try {
    const { text: canonical, scale, terms } = await call("parse", { q: text });
    if (mine !== readings) return;
    const indexed = indexedMarkers();
    const strangers = terms.filter((term) => !term.known && !indexed.has(term.marker));
    input.ariaInvalid = "false";
    reading.replaceChildren(el("p", {},
      el("span", { className: "muted" }, "Read as "), el("code", {}, canonical),
      scale && el("span", { className: "muted" }, ` ${SCALES[scale]} `),
      chips(strangers.map((term) => `${term.marker} is not a known marker`), "missing")));
  } catch (problem) {
    if (mine === readings) showProblem(problem);
  }
}

export function showProblem({ error, text, span, suggestions = [] }) {
  cancelReading();
  const letters = [...(text ?? "")]; // spans count characters, not UTF-16 units
  const [before, inside, after] = span
    ? [[0, span[0]], span, [span[1]]].map((range) => letters.slice(...range).join(""))
    : [];
  const fix = (name) => el("button", {
    type: "button",
    className: "link",
    onclick() {
      input.value = before + (/^[["]/.test(name) || !name.includes(" ") ? name : `"${name}"`) + after;
      input.form.requestSubmit();
    },
  }, `Use ${name}`);
  input.ariaInvalid = "true";
  reading.replaceChildren(el("div", { className: "problem", role: "alert" },
    span && el("code", {}, before, el("mark", {}, inside || " "), after),
    el("p", {}, error, " ", span ? suggestions.map(fix) : [])));
}

export function closeCompletions() {
  options = [];
  draw();
}

function cancelReading() {
  clearTimeout(timer);
  return ++readings;
}

function indexedMarkers() {
  return new Set(catalog.datasets.flatMap((dataset) => dataset.markers.map((one) => one.name)));
}

function complete() {
  const typed = input.value.slice(0, input.selectionStart);
  const type = typed.match(/\[([^\]]*)$/);
  const word = /\bwhere\b/i.test(typed) ? null : typed.match(/(?:^|[\s,({])([\p{L}\p{N}][^\s,(){}+]*)(?<!-)$/u);
  const stem = key((type ?? word)?.[1] ?? "");
  const start = typed.length - (type ? type[0].length : (word?.[1].length ?? 0));
  const indexed = indexedMarkers(), found = new Map();
  for (const [spelling, name, text] of !type && stem ? catalog.markers : []) {
    if (key(spelling).startsWith(stem) && !found.has(text)) {
      const hint = [spelling !== name && spelling, !indexed.has(name) && "in no dataset"];
      found.set(text, { rank: (indexed.has(name) ? 0 : 100) + spelling.length, hint: hint.filter(Boolean).join(", ") });
    }
  }
  for (const label of type || stem.length > 2 ? catalog.labels : []) {
    const name = [label.name, ...label.aliases].find((one) => key(one).includes(stem));
    if (name) found.set(`[${label.name}]`, { rank: 50 + name.length, hint: "cell type" });
  }
  options = [...found].sort((a, b) => a[1].rank - b[1].rank).slice(0, MOST_COMPLETIONS)
    .map(([text, { hint }]) => ({ text, hint, start }));
  active = -1;
  draw();
}

function accept({ text, start }) {
  const closes = text.endsWith("]") && input.value[input.selectionStart] === "]";
  input.setRangeText(text, start, input.selectionStart + closes, "end");
  closeCompletions();
  if (text.endsWith("]")) showReading(input.value);
}

function draw() {
  list.hidden = !options.length;
  input.ariaExpanded = String(!list.hidden);
  input.setAttribute("aria-activedescendant", options[active] ? `option-${active}` : "");
  list.replaceChildren(...options.map((option, n) => el("li", {
    id: `option-${n}`,
    role: "option",
    ariaSelected: String(n === active),
    onmousedown(event) {
      event.preventDefault();
      accept(option);
    },
  }, el("span", {}, option.text), el("span", { className: "muted" }, option.hint))));
}

input.addEventListener("input", () => {
  complete();
  cancelReading();
  // A name that is still being completed is not yet an error.
  if (!options.length) timer = setTimeout(() => showReading(input.value), TYPING_PAUSE_MS);
});
input.addEventListener("blur", closeCompletions);
input.addEventListener("keydown", (event) => {
  if (!options.length) return;
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) {
    active = (Math.max(active, step < 0 ? 0 : -1) + step + options.length) % options.length;
    draw();
  } else if (event.key === "Escape") {
    closeCompletions();
  } else if (active >= 0 && ["Enter", "Tab"].includes(event.key)) {
    accept(options[active]);
  } else {
    return;
  }
  event.preventDefault();
});
