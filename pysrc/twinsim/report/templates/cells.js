"use strict";
// Reading a table's cells, for the scripts that follow. The page joins them into one.

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function button(text, title, onclick) {
  return element("button", { type: "button", title, onclick }, text);
}

// Return a node's text, in which a formula keeps its meaning: σ^2 is not σ2.
function plainText(node) {
  const hasFormula = node.closest?.("math") || node.querySelector?.("math");
  if (!hasFormula) return node.textContent;
  const parts = [...node.childNodes].map(plainText);
  const grouped = parts.map((part) => ([...part].length > 1 ? `(${part})` : part));
  const forms = {
    msub: `${parts[0]}_${grouped[1]}`,
    msup: `${parts[0]}^${grouped[1]}`,
    msubsup: `${parts[0]}_${grouped[1]}^${grouped[2]}`,
    mfrac: `${grouped[0]}/${grouped[1]}`,
    msqrt: `√(${parts.join("")})`,
  };
  return forms[node.localName] ?? parts.join("");
}

// Return a cell's value, without its error or footnote.
function textOf(row, column) {
  const cell = row.cells[column];
  const node = cell.querySelector("i, sup") ? cell.firstChild : cell;
  return plainText(node).trim();
}

// Return a number's text as programs read it.
function plainNumber(text) {
  return text.replaceAll("−", "-").replace("∞", "Inf").replace(/,(?=\d{3})/g, "").replace("–", "");
}

function numberOf(text) {
  const plain = plainNumber(text).replace(/^(-?)inf$/i, "$1Infinity");
  return plain === "" ? NaN : Number(plain);
}

// Return how many of the first columns name a row.
function keyCount(heads) {
  const first = heads.findIndex((head) => !head.matches(".key, .verdict"));
  return first < 0 ? heads.length : first;
}
