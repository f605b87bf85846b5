// Sorting, filtering and paging. Only the rows on show are in the document, so size costs little.

const FEWEST_TO_FILTER = 9; // rows
const MOST_PRINTED_WHOLE = 100; // rows; of a longer table, paper gets those on show
const MOST_CHOICES = 200; // in a column's menu
// These are shares of a table's visible width, taken by its pinned columns.
const MOST_PINNED = 0.66;
const MOST_PINNED_ON_ONE_LINE = 0.45;
const collator = new Intl.Collator("en", { numeric: true });

// Sort numbers by size, and then words. Empty cells come last in either direction.
function sorted(items, textOfItem, direction) {
  const [NUMBER, WORD, EMPTY] = [0, 1, 2];
  const entries = items.map((item) => {
    const text = textOfItem(item);
    const number = numberOf(text);
    if (text === "" || text === "–") return { item, text, kind: EMPTY };
    return { item, text, number, kind: Number.isNaN(number) ? WORD : NUMBER };
  });
  // Two infinite numbers differ by NaN, which must count as a tie.
  const compare = (a, b) =>
    a.kind === NUMBER ? a.number - b.number || 0 : collator.compare(a.text, b.text);
  entries.sort((a, b) => a.kind - b.kind || direction * compare(a, b));
  return entries.map((entry) => entry.item);
}

// Keep the columns that name a row in sight while the rest scroll. If they would leave too little
// room they are stacked, and the last of them also shows the values of the others.
function pinKeys(box, heads) {
  const table = box.querySelector("table");
  const room = table.parentNode.clientWidth;
  const keys = heads.slice(0, keyCount(heads));
  table.className = "";
  if (box.matches(".wordy") || !keys.length || table.offsetWidth <= room) return;

  // Each change of class changes the widths, so they are measured again.
  const keyWidths = () => keys.map((head) => head.getBoundingClientRect().width);
  const share = () => keyWidths().reduce((a, b) => a + b) / room;
  table.className = "pinned roomy";
  table.classList.toggle("roomy", share() < MOST_PINNED_ON_ONE_LINE);
  const widths = keyWidths();
  const isStacked = keys.length > 1 && share() > MOST_PINNED;
  table.classList.toggle("stacked", isStacked);

  for (const row of table.rows) {
    let left = 0;
    widths.forEach((width, i) => {
      row.cells[i].style.left = `${isStacked ? 0 : left}px`;
      left += width;
    });
    const isHeading = row.rowIndex === 0;
    const others = keys.slice(0, -1).map((head, i) =>
      isHeading ? plainText(head) : `${plainText(head)} = ${textOf(row, i)}`);
    row.cells[keys.length - 1].dataset.others = others.join(", ");
  }
}

// Return a menu of a column's values, or null if it has only one, or too many.
function filterMenu(name, rows, column) {
  const values = [...new Set(rows.map((row) => textOf(row, column)))].filter(Boolean);
  if (values.length < 2 || values.length > MOST_CHOICES) return null;
  const options = sorted(values, String, 1).map((value) => new Option(`${name}: ${value}`, value));
  return element("select", { ariaLabel: name }, new Option(`${name}: all`), ...options);
}

class InteractiveTable {
  static #byBox = new Map();

  // Return the table in an element of class "table". It gets its controls on the first call.
  static of(box) {
    if (!this.#byBox.has(box)) this.#byBox.set(box, new InteractiveTable(box));
    return this.#byBox.get(box);
  }

  constructor(box) {
    this.box = box;
    this.body = box.querySelector("tbody");
    this.heads = [...box.querySelectorAll("th")];
    this.pageSize = this.body.rows.length;
    const laterPages = box.querySelector("template")?.content.children ?? [];
    this.allRows = [...this.body.rows, ...laterPages];
    this.sortedRows = this.allRows;
    this.menus = new Map(); // by column
    this.search = element("input", { type: "search", placeholder: "Search", ariaLabel: "Search" });
    this.status = element("span", { className: "status", role: "status" });
    this.more = button("Show more", "Show more rows", () => this.show(this.limit * 3));

    this.heads.forEach((head, column) => this.#addColumnControls(head, column));
    this.#addFiltersAndFoot();
    this.show(this.pageSize);
    addEventListener("resize", () => pinKeys(box, this.heads));
    box.closest("details")?.addEventListener("toggle", () => pinKeys(box, this.heads));
  }

  // Show the first `limit` rows that pass the filters.
  show(limit) {
    const tests = searchTests(this.search.value, this.heads);
    for (const [column, menu] of this.menus) {
      if (menu.selectedIndex > 0) tests.push((row) => textOf(row, column) === menu.value);
    }
    this.limit = limit;
    this.matching = this.sortedRows.filter((row) => tests.every((test) => test(row)));
    this.body.replaceChildren(...this.matching.slice(0, limit));
    if (this.box.matches(".wordy")) this.#nameCells();
    this.status.textContent = this.#countInWords();
    this.more.hidden = this.matching.length <= limit;
    pinKeys(this.box, this.heads);
  }

  showForPaper() {
    const isShort = this.matching.length <= MOST_PRINTED_WHOLE;
    this.show(isShort ? Math.max(this.limit, this.matching.length) : this.limit);
  }

  #addColumnControls(head, column) {
    const name = plainText(head);
    head.replaceChildren(element("button", { type: "button" }, ...head.childNodes));
    head.onclick = () => this.#sortBy(head, column);
    const menu = head.matches(".key, .verdict") && filterMenu(name, this.allRows, column);
    if (menu) this.menus.set(column, menu);
  }

  #addFiltersAndFoot() {
    const foot = element("p", { className: "paging" });
    if (this.allRows.length >= FEWEST_TO_FILTER) {
      const filters = element("div", { className: "filters" }, ...this.menus.values(), this.search);
      filters.oninput = () => this.show(this.pageSize);
      this.box.prepend(filters);
      foot.append(this.status, this.more);
    }
    foot.append(exportButtons(this.box, this.heads, () => this.matching, this.allRows));
    this.box.querySelector(".scroll").after(foot);
  }

  #sortBy(head, column) {
    const direction = head.ariaSort === "ascending" ? -1 : 1;
    for (const other of this.heads) other.removeAttribute("aria-sort");
    head.ariaSort = direction > 0 ? "ascending" : "descending";
    this.sortedRows = sorted(this.sortedRows, (row) => textOf(row, column), direction);
    this.show(this.limit);
  }

  // On a phone a row of words is a list, whose cells must name themselves.
  #nameCells() {
    for (const cell of this.body.querySelectorAll("td")) {
      if (cell.textContent.trim()) cell.dataset.name = plainText(this.heads[cell.cellIndex]);
    }
  }

  #countInWords() {
    const count = (rows) => rows.length.toLocaleString("en");
    const text = `${count(this.body.rows)} of ${count(this.matching)} rows`;
    const isFiltered = this.matching.length < this.allRows.length;
    return isFiltered ? `${text}, filtered from ${count(this.allRows)}` : text;
  }
}
