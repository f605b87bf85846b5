// Putting a table's LaTeX together from the pieces that report/latex.py has made.

const [REMARK, ROWS, NOTES] = ["\x01", "\x02", "\x03"]; // the gaps in a frame

async function latexPieces(box) {
  const packed = new Blob([bytesOf(box.dataset.latex)]).stream();
  return new Response(packed.pipeThrough(new DecompressionStream("deflate"))).json();
}

// Return the rows at these positions. The `filter` in words is only a comment, since it is the
// reader's own text and may hold anything.
function latexOf({ preamble, heights, linesOnAPage, parts }, positions, filter) {
  const lines = positions.reduce((sum, i) => sum + heights[i], 0);
  const isWhole = positions.length === heights.length;
  const remark = isWhole ? "" : ` This is a selection of ${positions.length} of ${heights.length} rows.`;
  const texts = parts.map((part) => {
    const used = new Set(positions.flatMap((i) => part.marks[i]));
    const notes = Object.entries(part.notes).filter(([mark]) => used.has(mark));
    const fillings = {
      [REMARK]: remark,
      [ROWS]: positions.map((i) => part.rows[i]).join(""),
      [NOTES]: notes.map(([, note]) => note).join(""),
    };
    const frame = lines <= linesOnAPage ? part.short : part.long;
    return frame.replace(/[\x01-\x03]/g, (gap) => fillings[gap]);
  });
  const comment = filter && `% Filter: ${filter.replace(/[\0-\x20\x7f]+/g, " ")}\n`;
  return comment + preamble + texts.join("");
}

async function saveLatex(box, positions, filter) {
  const text = latexOf(await latexPieces(box), positions, filter);
  save(`${box.dataset.file}.tex`, [text], "application/x-tex");
}
