// Sorting, filtering and paging. Only the rows on show are in the document, so size costs little.

const FILTER_FROM = 9; // rows
const PRINTED_WHOLE = 100; // rows; of a longer table, paper gets those on show
const MOST_CHOICES = 200; // in a column's menu
const KEY_SHARE = 0.66; // of a table's visible width, the most that its pinned columns may take
const ROOMY_SHARE = 0.45; // up to this, the names in them stay on one line
const enhanced = new Map();
const words = new Intl.Collator("en", { numeric: true });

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

function normal(text) {
  return text.toLowerCase().replaceAll("−", "-").replace(/\s*(<=|>=|==?|<|>)\s*/g, "$1");
}

function literally(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

const RELATIONS = {
  "=": (a, b) => a === b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
};

// A test of a row for each part of a search. "n=5" and "bias<0" ask about the column of that name.
function searchTests(query, heads) {
  const names = heads.flatMap((head, column) =>
    [plainText(head), head.textContent, head.dataset.alias].filter(Boolean).map((n) => [normal(n.trim()), column]));
  const tests = [];
  let rest = normal(query).replaceAll("==", "=");
  for (const [name, column] of names.sort((a, b) => b[0].length - a[0].length)) {
    const condition = `(?<![^\\s,;])${literally(name)}(<=|>=|=|<|>)([^\\s,;]*)[,;]?`;
    rest = rest.replace(new RegExp(condition, "g"), (_, relation, wanted) => {
      const number = numberOf(wanted);
      tests.push((row) => {
        const text = normal(textOf(row, column));
        if (!Number.isNaN(number)) return RELATIONS[relation](numberOf(text), number);
        return !wanted || (relation === "=" && `${text} `.startsWith(`${wanted} `));
      });
      return " ";
    });
  }
  for (const term of rest.split(/[,;]?\s+/).filter(Boolean)) {
    // Within a cell too, "trim=0.1" is not the start of "trim=0.15".
    const whole = /.=.*\d$/.test(term);
    const found = new RegExp(whole ? `(?<!\\w)${literally(term)}(?!\\.?\\d)` : literally(term));
    tests.push((row) => {
      row.searched ??= normal([...row.cells].map((cell) => cell.textContent).join(" "));
      return found.test(row.searched);
    });
  }
  return tests;
}

// The columns that name a row stay in sight while the rest scroll. If they would leave too little
// room, the last of them speaks for all.
function pinKeys(box, heads) {
  const table = box.querySelector("table");
  const room = table.parentNode.clientWidth;
  const keys = heads.slice(0, keyCount(heads));
  table.className = "";
  if (box.matches(".wordy") || !keys.length || table.offsetWidth <= room) return;
  const measured = () => keys.map((head) => head.getBoundingClientRect().width);
  const share = () => measured().reduce((a, b) => a + b) / room;
  table.className = "pinned roomy";
  table.classList.toggle("roomy", share() < ROOMY_SHARE);
  const widths = measured();
  const stacked = keys.length > 1 && share() > KEY_SHARE;
  table.classList.toggle("stacked", stacked);
  for (const row of table.rows) {
    let left = 0;
    widths.forEach((width, i) => {
      row.cells[i].style.left = `${stacked ? 0 : left}px`;
      left += width;
    });
    const others = keys.slice(0, -1).map((head, i) =>
      plainText(head) + (row.rowIndex ? ` = ${textOf(row, i)}` : ""));
    row.cells[keys.length - 1].dataset.others = others.join(", ");
  }
}

function enhance(box) {
  if (enhanced.has(box)) return enhanced.get(box);
  const body = box.querySelector("tbody");
  const heads = [...box.querySelectorAll("th")];
  const waiting = box.querySelector("template")?.content.children ?? [];
  const page = body.rows.length;
  const all = [...body.rows, ...waiting];
  let rows = all;
  let matching = all;
  let limit = page;
  const menus = new Map();
  const search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
  const status = element("span", { className: "status", role: "status" });
  const more = button("Show more", "Show more rows", () => show(limit * 3));

  function show(most = limit) {
    limit = most;
    const tests = searchTests(search.value, heads);
    for (const [column, menu] of menus) {
      if (menu.selectedIndex > 0) tests.push((row) => textOf(row, column) === menu.value);
    }
    matching = rows.filter((row) => tests.every((test) => test(row)));
    body.replaceChildren(...matching.slice(0, limit));
    // On a phone a row of words is a list, whose cells must name themselves.
    for (const cell of box.matches(".wordy") ? body.querySelectorAll("td") : []) {
      if (cell.textContent.trim()) cell.dataset.name = plainText(heads[cell.cellIndex]);
    }
    const count = (number) => number.toLocaleString("en");
    const filtered = matching.length < rows.length ? `, filtered from ${count(rows.length)}` : "";
    status.textContent = `${count(body.rows.length)} of ${count(matching.length)} rows${filtered}`;
    more.hidden = matching.length <= limit;
    pinKeys(box, heads);
  }

  heads.forEach((head, column) => {
    const name = plainText(head);
    head.replaceChildren(element("button", { type: "button" }, ...head.childNodes));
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

  const foot = element("p", { className: "paging" });
  if (rows.length >= FILTER_FROM) {
    const filters = element("div", { className: "filters" }, ...menus.values(), search);
    filters.oninput = () => show(page);
    box.prepend(filters);
    foot.append(status, more);
  }
  foot.append(exportButtons(box, heads, () => matching, all));
  box.querySelector(".scroll").after(foot);
  show();
  addEventListener("resize", () => pinKeys(box, heads));
  box.closest("details")?.addEventListener("toggle", () => pinKeys(box, heads));
  const showForPaper = () =>
    show(matching.length <= PRINTED_WHOLE ? Math.max(limit, matching.length) : limit);
  enhanced.set(box, { showForPaper });
  return enhanced.get(box);
}
