// Everything on the page is built with `el`, so users' text is only ever text.
export function el(tag, properties = {}, ...children) {
  const { data = {}, style = {}, ...rest } = properties;
  const node = Object.assign(document.createElement(tag), rest);
  Object.assign(node.dataset, data);
  Object.assign(node.style, style);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

export const byId = (id) => document.getElementById(id);
export const count = (number) => number.toLocaleString("en-US");
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

export function address(path, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const searchLink = (query, text = query) =>
  el("a", { href: address("./", { q: query }), className: "query-link" }, text);

// Rejects with the server's own account of the problem: {error, text, span, suggestions}.
export async function call(name, parameters) {
  let response, body;
  try {
    response = await fetch(address(`api/${name}`, parameters));
    body = await response.json();
  } catch {
    throw { error: "The server did not answer. Check that it is running, then try again." };
  }
  if (!response.ok) throw body;
  return body;
}

export function table(headers, rows, numeric = []) {
  const cell = (tag, value, n) => el(tag, { className: numeric.includes(n) ? "number" : "" }, value);
  return el("table", {},
    el("thead", {}, el("tr", {}, headers.map((header, n) => cell("th", header, n)))),
    el("tbody", {}, rows.map((row) => el("tr", {}, row.map((value, n) => cell("td", value, n))))));
}

export const chips = (names, kind = "") =>
  names.map((name) => el("span", { className: `chip ${kind}` }, name));
