// Sorting, filtering and paging. Only the rows on show are in the document, so size costs little.

const FEWEST_TO_FILTER = 9; // rows
const MOST_PRINTED_WHOLE = 100; // rows; of a longer table, paper gets those on show
const MOST_CHOICES = 200; // in a column's menu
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

// Return a menu of a column's values, or null if it has only one, or too many.
function filterMenu(name, rows, column) {
  const values = [...new Set(rows.map((row) => textOf(row, column)))].filter(Boolean);
  if (values.length < 2 || values.length > MOST_CHOICES) return null;
  const options = sorted(values, String, 1).map((value) => new Option(`${name}: ${value}`, value));
  const properties = { ariaLabel: name, autocomplete: "off" };
  return element("select", properties, new Option(`${name}: all`, ""), ...options);
}

function searchBox() {
  const asTyped = { autocomplete: "off", autocapitalize: "off", spellcheck: false };
  return element("input", { type: "search", placeholder: "Search", ariaLabel: "Search", ...asTyped });
}

// Return the config's name of each tuning value that has a label, by that label.
function aliasesIn(box) {
  const labels = [...box.querySelectorAll("span[data-alias]")];
  return new Map(labels.map((label) => [normalized(plainText(label)), label.dataset.alias]));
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
    this.order = []; // each column that was sorted by, with its direction; the latest comes last
    this.fields = fieldsOf(this.heads, this.allRows, aliasesIn(box));
    this.search = searchBox();
    this.hint = element("p", { className: "hint" }, ...searchHint(this.fields));
    this.warning = element("p", { className: "warning", role: "status" });
    this.applied = element("p", { className: "applied" });
    this.status = element("span", { className: "status", role: "status" });
    this.more = button("Show more", "Show more rows", () => this.#change(this.limit * 3));

    this.heads.forEach((head, column) => this.#addColumnControls(head, column));
    this.#addFiltersAndFoot();
    this.#restore(remembered[box.dataset.file]);
    addEventListener("resize", () => pinKeys(box, this.heads));
    // If a browser refills the controls all the same, the rows must follow them.
    addEventListener("pageshow", () => this.#isAsShown() || this.show(this.limit));
    box.closest("details")?.addEventListener("toggle", () => pinKeys(box, this.heads));
  }

  // Show the first `limit` rows that pass the filters.
  show(limit) {
    const search = new Search(this.search.value, this.fields, this.allRows);
    const filters = [...this.#filtersOfMenus(), ...search.filters];
    this.limit = limit;
    this.shownFor = JSON.stringify(this.#choices());
    this.matching = this.sortedRows.filter((row) => filters.every(({ test }) => test(row)));
    this.filterInWords = filters.map(({ words }) => words).join("; ");
    this.body.replaceChildren(...this.matching.slice(0, limit));
    if (this.box.matches(".wordy")) this.#nameCells();
    this.applied.textContent = this.filterInWords && `Filter: ${this.filterInWords}`;
    this.warning.textContent = search.warnings.join(" ");
    this.hint.hidden = filters.length > 0 && !search.warnings.length;
    this.status.textContent = this.#countInWords();
    this.more.hidden = this.matching.length <= limit;
    pinKeys(this.box, this.heads);
  }

  // Return where the rows that pass the filters stood before any sorting.
  positionsOfMatching() {
    const positions = new Map(this.allRows.map((row, position) => [row, position]));
    return this.matching.map((row) => positions.get(row));
  }

  showForPaper() {
    const isShort = this.matching.length <= MOST_PRINTED_WHOLE;
    this.show(isShort ? Math.max(this.limit, this.matching.length) : this.limit);
  }

  #filtersOfMenus() {
    const chosen = [...this.menus].filter(([, menu]) => menu.value);
    return chosen.map(([column, { ariaLabel, value }]) => ({
      words: `${ariaLabel} = ${value}`,
      test: (row) => textOf(row, column) === value,
    }));
  }

  #choices() {
    const menus = [...this.menus.values()].map((menu) => [menu.ariaLabel, menu.value]);
    return { query: this.search.value, menus };
  }

  #isAsShown() {
    return this.shownFor === JSON.stringify(this.#choices());
  }

  #change(limit) {
    this.show(limit);
    remember(this.box.dataset.file, { ...this.#choices(), order: this.order, limit });
  }

  // The page may have been built again since, so a column or a value may no longer exist.
  #restore({ query = "", menus = [], order = [], limit = 0 } = {}) {
    if (this.search.isConnected) {
      this.search.value = query;
      for (const menu of this.menus.values()) {
        const wanted = new Map(menus).get(menu.ariaLabel);
        menu.value = [...menu.options].some(({ value }) => value === wanted) ? wanted : "";
      }
    }
    for (const [column, direction] of order) {
      if (column < this.heads.length) this.#sortBy(column, direction);
    }
    this.show(Math.max(limit, this.pageSize));
  }

  #addColumnControls(head, column) {
    const name = plainText(head);
    head.replaceChildren(element("button", { type: "button" }, ...head.childNodes));
    head.onclick = () => {
      this.#sortBy(column, head.ariaSort === "ascending" ? -1 : 1);
      this.#change(this.limit);
    };
    const menu = head.matches(".key, .verdict") && filterMenu(name, this.allRows, column);
    if (menu) this.menus.set(column, menu);
  }

  #addFiltersAndFoot() {
    const foot = element("p", { className: "paging" });
    if (this.allRows.length >= FEWEST_TO_FILTER) {
      const filters = element("div", { className: "filters" }, ...this.menus.values(), this.search);
      filters.oninput = () => this.#change(this.pageSize);
      this.box.prepend(filters, this.warning, this.applied, this.hint);
      foot.append(this.status, this.more);
    }
    foot.append(exportButtons(this));
    this.box.querySelector(".scroll").after(foot);
  }

  #sortBy(column, direction) {
    for (const head of this.heads) head.removeAttribute("aria-sort");
    this.heads[column].ariaSort = direction > 0 ? "ascending" : "descending";
    this.sortedRows = sorted(this.sortedRows, (row) => textOf(row, column), direction);
    this.order = [...this.order.filter(([other]) => other !== column), [column, direction]];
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
