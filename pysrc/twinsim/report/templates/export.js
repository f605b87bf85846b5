// Taking tables and figures out of the page.

function save(name, parts, type) {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function bytesOf(base64) {
  return Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
}

async function saveLatex(box) {
  const packed = new Blob([bytesOf(box.dataset.latex)]).stream();
  const text = await new Response(packed.pipeThrough(new DecompressionStream("deflate"))).blob();
  save(`${box.dataset.file}.tex`, [text], "application/x-tex");
}

// A spreadsheet would run text that starts like a formula.
function harmless(text) {
  return /^[=+\-@]/.test(text) && Number.isNaN(numberOf(text)) ? `'${text}` : text;
}

// A heading and rows with one thing in each cell: errors and footnotes get columns of their own.
function flattened(box, heads, rows) {
  const notes = new Map(
    [...box.querySelectorAll("[data-mark]")].map((p) => [p.dataset.mark, plainText(p.lastChild)]),
  );
  const names = heads.map((head) => plainText(head).trim());
  const columns = heads.flatMap((head, i) => {
    if (!head.matches(".number")) return [[names[i], (row) => textOf(row, i)]];
    const error = (row) => row.cells[i].querySelector("i")?.textContent.slice(2, -1) ?? "";
    const value = [names[i], (row) => plainNumber(textOf(row, i))];
    const mcse = [`${names[i]} MCSE`, (row) => plainNumber(error(row))];
    return rows.some(error) ? [value, mcse] : [value];
  });
  const said = (row) => [...row.querySelectorAll("sup")].flatMap((sup) => {
    const name = names[sup.parentNode.cellIndex];
    return sup.textContent.split(",").map((mark) => `${name}: ${notes.get(mark)}.`);
  }).join(" ");
  if (rows.some(said)) columns.push(["Notes", said]);
  const lines = rows.map((row) => columns.map(([, read]) => read(row)));
  return [columns.map(([name]) => name), ...lines].map((line) => line.map(harmless));
}

function saveCsv(box, lines) {
  const quoted = (text) => (/[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
  const csv = lines.map((line) => `${line.map(quoted).join(",")}\r\n`).join("");
  // Without this mark, Excel misreads Greek letters.
  const mark = /[^\0-\x7f]/.test(csv) ? "\ufeff" : "";
  save(`${box.dataset.file}.csv`, [mark, csv], "text/csv");
}

// Sentences in cells would make a document's rows tall, so the notes are numbered and follow it.
function forDocument(lines) {
  const hasNotes = lines[0].at(-1) === "Notes";
  const notes = [...new Set(lines.slice(1).map((line) => line.at(-1)))].filter((n) => n && hasNotes);
  const mark = (note) => (notes.includes(note) ? `[${notes.indexOf(note) + 1}]` : note);
  const size = lines[0].length > 8 ? "7pt" : "10pt";
  const sized = (tag, text) => element(tag, { style: `font-size: ${size}` }, text);
  const [head, ...rows] = lines.map((line, i) => {
    const texts = [...line.slice(0, -1), mark(line.at(-1))];
    return element("tr", {}, ...texts.map((text) => sized(i ? "td" : "th", text)));
  });
  const style = "border-collapse: collapse";
  const table = element("table", { border: 1, width: "100%", style }, element("thead", {}, head));
  const body = table.createTBody();
  for (const row of rows) body.append(row);
  const below = notes.map((note) => sized("p", `${mark(note)} ${note}`));
  return [table, ...below].map((part) => part.outerHTML).join("");
}

// Word reads the HTML, and programs that take only text read the tabs.
function clipping(lines) {
  const flat = lines.map((line) => line.map((text) => text.replace(/\s+/g, " ")));
  const quoted = (text) => (text.startsWith('"') ? `"${text.replaceAll('"', '""')}"` : text);
  return {
    "text/html": `<meta charset="utf-8">${forDocument(flat)}`,
    "text/plain": flat.map((line) => `${line.map(quoted).join("\t")}\n`).join(""),
  };
}

function fill(event, contents) {
  for (const [type, text] of Object.entries(contents)) event.clipboardData.setData(type, text);
  event.preventDefault();
  event.stopImmediatePropagation();
}

function copyButton(title, contents) {
  return button("Copy", title, async ({ target }) => {
    const found = contents();
    // The older way needs no permission and no secure address, so it is tried first.
    const listener = (event) => fill(event, found);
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

// `matching` gives the rows that pass the filters, and `all` every row.
function exportButtons(box, heads, matching, all) {
  // Rows selected by hand are copied in the same clean form.
  document.addEventListener("copy", (event) => {
    const selection = getSelection();
    const within = selection.rangeCount && selection.getRangeAt(0).commonAncestorContainer;
    if (!within || !box.contains(within) || within.closest?.("tr") || !within.tagName) return;
    const shown = [...box.querySelector("tbody").rows];
    const rows = shown.filter((row) => selection.containsNode(row, true));
    if (rows.length) fill(event, clipping(flattened(box, heads, rows)));
  });
  return element(
    "span",
    { className: "tools" },
    copyButton("Copy the rows that pass the filters, for Word or a spreadsheet", () =>
      clipping(flattened(box, heads, matching()))),
    button("CSV", "Download the whole table as CSV", () =>
      saveCsv(box, flattened(box, heads, all))),
    button("LaTeX", "Download the whole table as LaTeX", () => saveLatex(box)),
  );
}
