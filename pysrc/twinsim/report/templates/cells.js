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

// A node's text, in which a formula keeps its meaning: σ^2 is not σ2.
function plainText(node) {
  if (!node.closest?.("math") && !node.querySelector?.("math")) return node.textContent;
  const parts = [...node.childNodes].map(plainText);
  const [a, b, c] = parts.map((part) => ([...part].length > 1 ? `(${part})` : part));
  const forms = {
    msub: `${parts[0]}_${b}`,
    msup: `${parts[0]}^${b}`,
    msubsup: `${parts[0]}_${b}^${c}`,
    mfrac: `${a}/${b}`,
    msqrt: `√(${parts.join("")})`,
  };
  return forms[node.localName] ?? parts.join("");
}

// A cell's value, without its error or footnote.
function textOf(row, column) {
  const cell = row.cells[column];
  const node = cell.querySelector("i, sup") ? cell.firstChild : cell;
  return plainText(node).trim();
}

// A number as programs read it.
function plainNumber(text) {
  return text.replaceAll("−", "-").replace("∞", "Inf").replace(/,(?=\d{3})/g, "").replace("–", "");
}

function numberOf(text) {
  const plain = plainNumber(text).replace(/^(-?)inf$/i, "$1Infinity");
  return plain === "" ? NaN : Number(plain);
}

// How many of the first columns name a row.
function keyCount(heads) {
  const first = heads.findIndex((head) => !head.matches(".key, .verdict"));
  return first < 0 ? heads.length : first;
}
