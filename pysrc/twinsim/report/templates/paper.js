// Paper cannot be scrolled, so a wide table is printed in parts that each repeat its key columns.

const PAPER_WIDTH = 660; // pixels, a little under A4's within the margins of style.css

function withColumns(table, columns) {
  const copy = table.cloneNode(true);
  for (const row of copy.rows) row.replaceChildren(...columns.map((i) => row.cells[i]));
  return copy;
}

function layOutForPaper(box) {
  box.querySelector(".paper")?.remove();
  const table = box.querySelector("table").cloneNode(true);
  table.className = "";
  table.removeAttribute("style");
  for (const cell of table.querySelectorAll("[style]")) cell.removeAttribute("style");
  for (const each of table.querySelectorAll("button")) each.replaceWith(...each.childNodes);
  const paper = element("div", { className: "paper measuring" }, table);
  box.querySelector(".scroll").after(paper);

  const heads = [...table.rows[0].cells];
  const widths = heads.map((head) => head.getBoundingClientRect().width);
  const widthOf = (columns) => columns.reduce((sum, column) => sum + widths[column], 0);
  const keys = [...Array(keyCount(heads)).keys()];
  const parts = [[...keys]];
  for (let i = keys.length; i < heads.length; i++) {
    const isFull = widthOf([...parts.at(-1), i]) > PAPER_WIDTH;
    if (isFull && parts.at(-1).length > keys.length) parts.push([...keys]);
    parts.at(-1).push(i);
  }
  paper.className = "paper";
  paper.replaceChildren(...parts.map((columns, i) => {
    const part = withColumns(table, columns);
    part.classList.toggle("squeezed", widthOf(columns) > PAPER_WIDTH);
    if (parts.length > 1) part.createCaption().textContent = `Part ${i + 1} of ${parts.length}`;
    return part;
  }));
  box.classList.add("on-paper");
  addEventListener("afterprint", () => {
    paper.remove();
    box.classList.remove("on-paper");
  }, { once: true });
}
