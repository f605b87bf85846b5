// Keeping the columns that name a row in sight while the rest of a wide table scrolls.

// These are shares of a table's visible width, taken by its pinned columns.
const MOST_PINNED = 0.62;
const MOST_PINNED_ON_ONE_LINE = 0.45;

function widthOfCells(cells) {
  return cells.reduce((sum, cell) => sum + cell.getBoundingClientRect().width, 0);
}

// If the pinned columns would leave too little room they are stacked, and the last of them also
// shows the values of the others.
function pinKeys(box, heads) {
  const table = box.querySelector("table");
  const scroller = table.parentNode;
  const { clientWidth: room, scrollLeft } = scroller;
  const keys = heads.slice(0, keyCount(heads));
  table.className = "";
  table.style.paddingRight = "";
  if (box.matches(".wordy") || !keys.length || table.offsetWidth <= room) return;

  // Each change of class changes the widths, so they are measured again.
  const share = () => widthOfCells(keys) / room;
  table.className = "pinned roomy";
  table.classList.toggle("roomy", share() < MOST_PINNED_ON_ONE_LINE);
  const isStacked = keys.length > 1 && share() > MOST_PINNED;
  const lefts = keys.map((_, i) => (isStacked ? 0 : widthOfCells(keys.slice(0, i))));
  table.classList.toggle("stacked", isStacked);

  for (const row of table.rows) {
    lefts.forEach((left, i) => (row.cells[i].style.left = `${left}px`));
    const others = keys.slice(0, -1).map((head, i) =>
      row.rowIndex === 0 ? plainText(head) : `${plainText(head)} = ${plainText(row.cells[i]).trim()}`);
    row.cells[keys.length - 1].dataset.others = others.join(", ");
  }
  stopAtWholeColumns(table, widthOfCells(keys), heads.slice(keys.length));
  scroller.scrollLeft = scrollLeft;
}

// A number that is half under the pinned columns would lose its sign or its first digits. So the
// table comes to rest only where a column starts, and is padded to do so at its end too.
function stopAtWholeColumns(table, pinnedWidth, heads) {
  const free = table.parentNode.clientWidth - pinnedWidth;
  table.parentNode.style.scrollPaddingLeft = `${pinnedWidth}px`;
  const firstThatFits = heads.findIndex((_, i) => widthOfCells(heads.slice(i)) <= free);
  if (firstThatFits > 0) {
    table.style.paddingRight = `${free - widthOfCells(heads.slice(firstThatFits))}px`;
  }
}
