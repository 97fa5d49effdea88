// The similarity histogram, and cells on a map or in their tissue.
import { el } from "./common.js";

// Viridis, which reads the same with any color vision.
const STOPS = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];
const SIDE = 640, MARGIN = 12;

function color(share) {
  const at = Math.min(Math.max(share, 0), 0.9999) * (STOPS.length - 1), n = Math.floor(at);
  return `rgb(${STOPS[n].map((part, i) => Math.round(part + (STOPS[n + 1][i] - part) * (at - n)))})`;
}

export function drawHistogram(holder, counts, threshold) {
  const top = Math.sqrt(Math.max(...counts, 1));
  holder.replaceChildren(...counts.map((cells, bin) => el("span", {
    className: bin + 0.5 >= threshold ? "above" : "",
    style: { height: `${(100 * Math.sqrt(cells)) / top}%` },
  })));
}

// The points arrive sorted by similarity, so the most similar are drawn on top.
export function drawCells({ x, y, similarity }, inTissue) {
  const canvas = el("canvas", { width: SIDE, height: SIDE, role: "img", ariaLabel: "Cells colored by similarity" });
  const range = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);
  const [[left, right], [bottom, top]] = [range(x), range(y)];
  const scale = (SIDE - 2 * MARGIN) / Math.max(right - left, top - bottom, 1e-9);
  const lowest = Math.min(Math.floor(similarity[0]), 99), dot = Math.min(Math.max(Math.round(SIDE / Math.sqrt(x.length)), 3), 8);
  const context = canvas.getContext("2d");
  let shade = -1;
  x.forEach((_, n) => {
    const next = Math.round((64 * (similarity[n] - lowest)) / (100 - lowest));
    if (next !== shade) context.fillStyle = color((shade = next) / 64);
    const up = (y[n] - (bottom + top) / 2) * scale; // image rows count downward, map axes upward
    context.fillRect(Math.round((SIDE - dot) / 2 + (x[n] - (left + right) / 2) * scale), Math.round((SIDE - dot) / 2 + (inTissue ? up : -up)), dot, dot);
  });
  const ramp = el("span", { className: "ramp", style: { background: `linear-gradient(to right, ${STOPS.map((stop) => `rgb(${stop})`)})` } });
  return [canvas, el("p", { className: "legend muted" }, `Similarity ${lowest}`, ramp, "100")];
}
