// Taking tables and figures out of the page.

function save(name, parts, type) {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function bytesOf(base64) {
  return Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
}

// A spreadsheet would run text that starts like a formula.
function harmless(text) {
  return /^[=+\-@]/.test(text) && Number.isNaN(numberOf(text)) ? `'${text}` : text;
}

function inQuotes(text) {
  return `"${text.replaceAll('"', '""')}"`;
}

// Return a cell's error, without the space and parentheses around it.
function errorOf(row, column) {
  return row.cells[column].querySelector("i")?.textContent.slice(2, -1) ?? "";
}

// Return a row's footnotes as sentences, each after the name of its column.
function footnotesOf(row, names, notesByMark) {
  const sentences = [];
  for (const marks of row.querySelectorAll("sup")) {
    const name = names[marks.parentNode.cellIndex];
    for (const mark of marks.textContent.split(",")) {
      sentences.push(`${name}: ${notesByMark.get(mark)}.`);
    }
  }
  return sentences.join(" ");
}

// Return the headings and the rows as lines of text, with one thing in each cell. Errors and
// footnotes get columns of their own.
function flattened(box, heads, rows) {
  const names = heads.map((head) => plainText(head).trim());
  const columns = [];
  names.forEach((name, i) => {
    if (!heads[i].matches(".number")) {
      columns.push({ name, read: (row) => textOf(row, i) });
      return;
    }
    columns.push({ name, read: (row) => plainNumber(textOf(row, i)) });
    if (rows.some((row) => errorOf(row, i))) {
      columns.push({ name: `${name} MCSE`, read: (row) => plainNumber(errorOf(row, i)) });
    }
  });

  const notesByMark = new Map();
  for (const note of box.querySelectorAll("[data-mark]")) {
    notesByMark.set(note.dataset.mark, plainText(note.lastChild));
  }
  const footnotes = (row) => footnotesOf(row, names, notesByMark);
  if (rows.some(footnotes)) columns.push({ name: "Notes", read: footnotes });

  const headings = columns.map((column) => column.name);
  const lines = rows.map((row) => columns.map((column) => column.read(row)));
  return [headings, ...lines].map((line) => line.map(harmless));
}

function saveCsv(box, lines) {
  const quoted = (text) => (/[",\r\n]/.test(text) ? inQuotes(text) : text);
  const csv = lines.map((line) => `${line.map(quoted).join(",")}\r\n`).join("");
  // Without this mark, Excel misreads Greek letters.
  const byteOrderMark = /[^\0-\x7f]/.test(csv) ? "\ufeff" : "";
  save(`${box.dataset.file}.csv`, [byteOrderMark, csv], "text/csv");
}

// Return HTML for a word processor. Sentences in cells would make its rows tall, so the notes are
// numbered and follow the table.
function forDocument([headings, ...lines]) {
  const hasNotes = headings.at(-1) === "Notes";
  const notes = hasNotes ? [...new Set(lines.map((line) => line.at(-1)))].filter(Boolean) : [];
  const numbered = (text) => (notes.includes(text) ? `[${notes.indexOf(text) + 1}]` : text);
  const size = headings.length > 8 ? "7pt" : "10pt";
  const sized = (tag, text) => element(tag, { style: `font-size: ${size}` }, text);
  const row = (tag, texts) => element("tr", {}, ...texts.map((text) => sized(tag, text)));

  const look = { border: 1, width: "100%", style: "border-collapse: collapse" };
  const table = element("table", look, element("thead", {}, row("th", headings)));
  const body = table.createTBody();
  for (const line of lines) body.append(row("td", [...line.slice(0, -1), numbered(line.at(-1))]));
  const below = notes.map((note) => sized("p", `${numbered(note)} ${note}`));
  return [table, ...below].map((part) => part.outerHTML).join("");
}

// Word reads the HTML, and programs that take only text read the tabs.
function forClipboard(lines) {
  const flat = lines.map((line) => line.map((text) => text.replace(/\s+/g, " ")));
  const quoted = (text) => (text.startsWith('"') ? inQuotes(text) : text);
  return {
    "text/html": `<meta charset="utf-8">${forDocument(flat)}`,
    "text/plain": flat.map((line) => `${line.map(quoted).join("\t")}\n`).join(""),
  };
}

function fillClipboard(event, contents) {
  for (const [type, text] of Object.entries(contents)) event.clipboardData.setData(type, text);
  event.preventDefault();
  event.stopImmediatePropagation();
}

// Return a button that copies what `contents()` gives, which is a text for each media type.
function copyButton(title, contents) {
  return button("Copy", title, async ({ target }) => {
    const found = contents();
    // The older way needs no permission and no secure address, so it is tried first.
    const listener = (event) => fillClipboard(event, found);
    addEventListener("copy", listener, true);
    let copied = document.execCommand("copy");
    removeEventListener("copy", listener, true);
    if (!copied && navigator.clipboard) {
      const blobs = Object.entries(found).map(([type, text]) => [type, new Blob([text], { type })]);
      const item = new ClipboardItem(Object.fromEntries(blobs));
      copied = await navigator.clipboard.write([item]).then(() => true, () => false);
    }
    target.textContent = copied ? "Copied" : "Not copied";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  });
}

// Return the rows that the reader has selected by hand, if the selection spans several.
function selectedRows(box) {
  const selection = getSelection();
  if (!selection.rangeCount) return [];
  const within = selection.getRangeAt(0).commonAncestorContainer;
  const spansRows = within instanceof Element && box.contains(within) && !within.closest("tr");
  if (!spansRows) return [];
  return [...box.querySelector("tbody").rows].filter((row) => selection.containsNode(row, true));
}

// Return the buttons that take from an `InteractiveTable` the rows that pass its filters.
function exportButtons(table) {
  const { box, heads } = table;
  // Rows selected by hand are copied in the same clean form.
  document.addEventListener("copy", (event) => {
    const rows = selectedRows(box);
    if (rows.length) fillClipboard(event, forClipboard(flattened(box, heads, rows)));
  });
  const lines = () => flattened(box, heads, table.matching);
  const what = "the rows that pass the filters";
  return element(
    "span",
    { className: "tools" },
    copyButton(`Copy ${what}, for Word or a spreadsheet`, () => forClipboard(lines())),
    button("CSV", `Download ${what} as CSV`, () => saveCsv(box, lines())),
    button("LaTeX", `Download ${what} as LaTeX`, () =>
      saveLatex(box, table.positionsOfMatching(), table.filterInWords)),
  );
}
