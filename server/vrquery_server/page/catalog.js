// The view of datasets, panels and the label library, and the welcome that draws on them.
import { chips, el, plural, searchLink, table } from "./common.js";

const noDatasets = () => el("p", {}, "This catalog has no datasets yet. Index one with ", el("code", {}, "vrquery add FOLDER --name NAME"), ".");

export function welcome({ datasets }) {
  if (!datasets.length) return el("section", { className: "card" }, noDatasets());
  const cells = datasets.reduce((sum, dataset) => sum + dataset.cells, 0);
  const has = (...names) => datasets.some((dataset) => names.every((name) => dataset.markers.some((one) => one.name === name)));
  const plain = datasets[0].markers.map((marker) => marker.name).filter((name) => /^[A-Z]+\d\w*$/.test(name));
  const [a, b] = has("CD3", "CD8") ? ["CD3", "CD8"] : plain.length > 1 ? plain : ["CD3", "CD8"];
  const examples = [
    [`${a}+ ${b}-`, "A description. Signs and words such as hi and lo are calibrated in each dataset."],
    [`${a}+6 ${b}+0`, "A MEM label, with scores from 0 to 10."],
    [has("SOX2", "S100B") ? "[GNP]" : "[CD4 T cell]", "A cell type from the library."],
    [`${b}+ of ${a}+`, "One population as a percentage of another."],
  ];
  return el("section", { className: "card" },
    el("h2", {}, `Search ${plural(cells, "cell")} in ${plural(datasets.length, "dataset")}`),
    table(["Try", "What it is"], examples.map(([query, meaning]) => [searchLink(query), meaning])));
}

export function catalogView({ datasets, labels }) {
  const library = el("div", { className: "scrolls" });
  const list = (wanted) => {
    const found = labels.filter((one) => [one.name, one.label, ...one.aliases].join(" ").toLowerCase().includes(wanted.toLowerCase()));
    const rows = found.map((one) => [searchLink(`[${one.name}]`, one.name), el("code", {}, one.label), one.species, one.ontology, one.source.split(",")[0]]);
    library.replaceChildren(rows.length ? table(["Name", "Label", "Species", "Ontology", "Source"], rows) : el("p", { className: "muted" }, "No label has that in its name or definition."));
  };
  list("");
  return [
    el("h1", {}, "Datasets"),
    ...(datasets.length ? datasets.map(datasetCard) : [el("section", { className: "card" }, noDatasets())]),
    el("h1", {}, "Label library"),
    el("section", { className: "card" },
      el("input", { type: "search", placeholder: "Filter by name or marker", ariaLabel: "Filter labels", oninput: (event) => list(event.target.value) }),
      library),
  ];
}

function datasetCard(dataset) {
  const rows = dataset.markers.flatMap((marker) => marker.calibration.map((one) => [
    marker.name + (one.batch && ` (${one.batch})`), marker.channel, one.kind, one.boundary.toFixed(2), `${Math.round(100 * one.confidence)}%`,
  ]));
  return el("section", { className: "card" },
    el("h2", {}, dataset.name, chips([dataset.platform, dataset.species].filter((word) => word !== "unknown"))),
    el("p", {}, `${plural(dataset.cells, "cell")} in ${plural(dataset.samples, "sample")}, revision ${dataset.revision}`),
    el("p", {}, chips(dataset.markers.map((marker) => marker.name))),
    el("details", {}, el("summary", {}, "Channels and calibration"),
      el("div", { className: "scrolls" }, table(["Marker", "Channel", "Cells are", "Boundary", "Sure"], rows, [3, 4]))));
}
