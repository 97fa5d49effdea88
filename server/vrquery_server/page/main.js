// Ties the page together. The URL holds the whole state: q, threshold and view.
import { catalogView, welcome } from "./catalog.js";
import { address, byId, call, el, plural } from "./common.js";
import { drawCells, drawHistogram } from "./pictures.js";
import { DatasetCard } from "./results.js";
import { closeCompletions, showProblem, showReading, useCatalog } from "./search-box.js";

const slider = byId("threshold");
let catalog = { datasets: [] }, search = null;

const inTissue = (name) => catalog.datasets.some((one) => one.name === name && one.position.length);

async function loadCatalog() {
  catalog = await call("catalog");
  useCatalog(catalog);
}

// One query. Moving the slider recounts it; its pictures do not depend on the threshold.
class Search {
  constructor(q, threshold) {
    Object.assign(this, { q, threshold, cards: new Map(), histogram: Array(100).fill(0) });
  }

  async start() {
    await this.recount();
    if (search !== this || !this.result) return;
    for (const dataset of this.result.datasets.filter((one) => one.searched)) {
      const overview = await this.drawPicture(dataset.name, dataset.samples[0].name);
      if (search !== this) return;
      overview?.histogram.forEach((cells, bin) => (this.histogram[bin] += cells));
      this.drawSlider();
    }
    byId("results").ariaBusy = "false";
  }

  // At most one request is under way, and the last position of the slider always gets its answer.
  async recount() {
    if (this.counting) return;
    this.counting = true;
    try {
      let asked;
      do {
        asked = this.threshold;
        this.result = await call("search", { q: this.q, threshold: asked });
        const isNew = (one) => !catalog.datasets.some(({ name, revision }) => name === one.name && revision === one.revision);
        if (this.result.datasets.some(isNew)) await loadCatalog();
        if (search === this) this.draw(asked);
      } while (asked !== this.threshold && search === this);
    } catch (problem) {
      if (search === this) {
        byId("results").hidden = true;
        showProblem(problem);
      }
    }
    this.counting = false;
  }

  draw(threshold) {
    const { datasets, query } = this.result, searched = datasets.filter((one) => one.searched);
    const matches = searched.reduce((sum, one) => sum + one.matches, 0);
    const isFirst = !this.cards.size;
    for (const dataset of datasets) {
      if (!this.cards.has(dataset.name)) this.cards.set(dataset.name, new DatasetCard((sample) => this.drawPicture(dataset.name, sample)));
      this.cards.get(dataset.name).update(dataset, inTissue(dataset.name));
    }
    // Cards keep their first order, so that nothing jumps while the slider moves.
    if (isFirst) byId("datasets").replaceChildren(...[...this.cards.values()].map((card) => card.node));
    byId("total").replaceChildren(...(searched.length
      ? [el("strong", {}, plural(matches, "matching cell")), ` in ${searched.length} of ${plural(datasets.length, "dataset")}`]
      : [datasets.length ? "No dataset has what this query needs." : "There is no dataset to search."]));
    for (const name of ["samples", "cells"]) {
      Object.assign(byId(`${name}-csv`), { href: address(`api/${name}.csv`, { q: this.q, threshold }), hidden: !searched.length });
    }
    byId("slider-area").hidden = !searched.length;
    byId("results").hidden = false;
    document.title = `${query} · vrquery`;
    this.drawSlider();
  }

  drawSlider() {
    const first = this.result?.datasets[0], shown = this.threshold ?? first?.threshold ?? 0;
    const isRule = this.threshold == null && first?.default_threshold;
    slider.value = shown;
    byId("threshold-text").value = isRule ? `${shown} (default: a cell that contradicts the label never matches)` : shown;
    byId("reset").hidden = this.threshold == null;
    drawHistogram(byId("histogram"), this.histogram, shown);
  }

  async drawPicture(dataset, sample) {
    const holder = this.cards.get(dataset).picture, tissue = inTissue(dataset);
    try {
      const overview = await call("overview", { q: this.q, dataset, sample: tissue ? sample : null });
      if (overview.points.x?.length) {
        holder.replaceChildren(el("figcaption", {}, tissue ? `Tissue of ${sample}` : "Map"), ...drawCells(overview.points, tissue));
      }
      return overview;
    } catch (problem) {
      holder.replaceChildren(el("p", { className: "muted" }, problem.error));
    }
  }
}

function showLocation() {
  const parameters = new URLSearchParams(location.search);
  const q = parameters.get("q") ?? "", inCatalog = parameters.get("view") === "catalog";
  byId("search-view").hidden = inCatalog;
  byId("catalog-view").hidden = !inCatalog;
  byId("to-search").ariaCurrent = inCatalog ? null : "page";
  byId("to-catalog").ariaCurrent = inCatalog ? "page" : null;
  byId("query").value = q;
  byId("welcome").hidden = Boolean(q);
  byId("results").hidden ||= !q;
  byId("results").ariaBusy = "true";
  if (inCatalog) byId("catalog-view").replaceChildren(...catalogView(catalog));
  if (!q) byId("welcome").replaceChildren(welcome(catalog));
  showReading(q);
  search = q ? new Search(q, parameters.get("threshold") || null) : null;
  search?.start();
}

function setThreshold(threshold) {
  search.threshold = threshold;
  search.drawSlider();
  search.recount();
}

const remember = () => history.replaceState(null, "", address("./", { q: search.q, threshold: search.threshold }));

byId("form").addEventListener("submit", (event) => {
  event.preventDefault();
  closeCompletions();
  history.pushState(null, "", address("./", { q: byId("query").value.trim() || null }));
  showLocation();
});
slider.addEventListener("input", () => setThreshold(slider.value));
slider.addEventListener("change", remember);
byId("reset").addEventListener("click", () => {
  setThreshold(null);
  remember();
  slider.focus();
});
addEventListener("popstate", showLocation);
loadCatalog().then(showLocation, showProblem);
