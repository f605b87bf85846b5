"use strict";
// Sorting, filtering and paging. Only the rows on show are in the document, so size costs little.

const FILTER_FROM = 9; // rows
const PRINTED_WHOLE = 100; // rows; of a longer table, paper gets those on show
const MOST_CHOICES = 200; // in a column's menu
const words = new Intl.Collator("en", { numeric: true });

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// A cell's value, without its error, footnote or exact value.
function textOf(row, column) {
  return row.cells[column].firstChild?.textContent ?? "";
}

function numberOf(text) {
  const plain = text.replaceAll("−", "-").replace("∞", "Infinity").replace(/,(?=\d{3})/g, "");
  return plain === "" ? NaN : Number(plain);
}

// Numbers by size, then words; empty cells come last in either direction.
function sorted(items, text, direction) {
  const keyed = items.map((item) => {
    const value = text(item);
    const number = numberOf(value);
    const group = value === "" || value === "–" ? 2 : Number(Number.isNaN(number));
    return { item, value, number, group };
  });
  const order = (a, b) => (a.group ? words.compare(a.value, b.value) : a.number - b.number || 0);
  keyed.sort((a, b) => a.group - b.group || direction * order(a, b));
  return keyed.map((entry) => entry.item);
}

function enhance(box) {
  const body = box.querySelector("tbody");
  const heads = [...box.querySelectorAll("th")];
  const waiting = box.querySelector("template")?.content.children ?? [];
  const page = body.rows.length;
  let rows = [...body.rows, ...waiting];
  let limit = page;
  const menus = new Map();
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const status = element("span", { className: "status", role: "status" });
  const more = element("button", { type: "button" }, "Show more");

  function show() {
    const terms = search.value.toLowerCase().replaceAll("−", "-").split(/\s+/).filter(Boolean);
    const chosen = [...menus].filter(([, menu]) => menu.selectedIndex > 0);
    const matching = rows.filter((row) => {
      if (!chosen.every(([column, menu]) => textOf(row, column) === menu.value)) return false;
      if (!terms.length) return true;
      row.searched ??= [...row.cells].map((cell) => cell.textContent).join(" ")
        .toLowerCase().replaceAll("−", "-");
      return terms.every((term) => row.searched.includes(term));
    });
    body.replaceChildren(...matching.slice(0, limit));
    const count = (number) => number.toLocaleString("en");
    const filtered = matching.length < rows.length ? `, filtered from ${count(rows.length)}` : "";
    status.textContent = `${count(body.rows.length)} of ${count(matching.length)} rows${filtered}`;
    more.hidden = matching.length <= limit;
  }

  heads.forEach((head, column) => {
    const name = head.textContent;
    head.replaceChildren(element("button", { type: "button" }, name));
    head.onclick = () => {
      const direction = head.ariaSort === "ascending" ? -1 : 1;
      heads.forEach((other) => other.removeAttribute("aria-sort"));
      head.ariaSort = direction > 0 ? "ascending" : "descending";
      rows = sorted(rows, (row) => textOf(row, column), direction);
      show();
    };
    if (!head.matches(".key, .verdict")) return;
    const values = [...new Set(rows.map((row) => textOf(row, column)))].filter(Boolean);
    if (values.length < 2 || values.length > MOST_CHOICES) return;
    const options = sorted(values, String, 1).map((v) => new Option(`${name}: ${v}`, v));
    menus.set(column, element("select", { ariaLabel: name }, new Option(`${name}: all`), ...options));
  });

  if (rows.length < FILTER_FROM) return;
  const filters = element("div", { className: "filters" }, ...menus.values(), search);
  filters.oninput = () => {
    limit = page;
    show();
  };
  more.onclick = () => {
    limit *= 3;
    show();
  };
  addEventListener("beforeprint", () => {
    if (rows.length <= PRINTED_WHOLE) limit = rows.length;
    show();
  });
  box.prepend(filters);
  box.querySelector(".scroll").after(element("p", { className: "paging" }, status, more));
  show();
}

for (const box of document.querySelectorAll(".table")) {
  const folded = box.closest("details:not([open])");
  if (folded) folded.addEventListener("toggle", () => enhance(box), { once: true });
  else enhance(box);
}

// Paper cannot be clicked, so the code is unfolded for printing.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details.printed:not([open])")];
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((d) => (d.open = false)), { once: true });
});
