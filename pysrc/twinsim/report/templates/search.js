// Searching a table, by words and by conditions such as "n=5" or "bias<0".

const RELATIONS = {
  "=": (a, b) => a === b,
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "<=": (a, b) => a <= b,
  ">=": (a, b) => a >= b,
};

// Return text in the form in which it is compared: in lower case, with no space around a relation.
function normalized(text) {
  return text.toLowerCase().replaceAll("−", "-").replace(/\s*(<=|>=|==?|<|>)\s*/g, "$1");
}

function escapedForRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

// Return every name by which a search may call a column. The longest come first, so that "model se"
// is not taken for "se".
function columnNames(heads) {
  const found = [];
  heads.forEach((head, column) => {
    for (const name of [plainText(head), head.textContent, head.dataset.alias]) {
      if (name) found.push({ name: normalized(name.trim()), column });
    }
  });
  return found.sort((a, b) => b.name.length - a.name.length);
}

function conditionTest(column, relation, wanted) {
  const number = numberOf(wanted);
  return (row) => {
    const text = normalized(textOf(row, column));
    if (!Number.isNaN(number)) return RELATIONS[relation](numberOf(text), number);
    if (!wanted) return true; // The reader is still typing.
    return relation === "=" && `${text} `.startsWith(`${wanted} `);
  };
}

function wordTest(word) {
  // Within a cell too, "trim=0.1" must not find "trim=0.15".
  const isSetting = /.=.*\d$/.test(word);
  const literal = escapedForRegExp(word);
  const pattern = new RegExp(isSetting ? `(?<!\\w)${literal}(?!\\.?\\d)` : literal);
  return (row) => {
    row.searchText ??= normalized([...row.cells].map((cell) => cell.textContent).join(" "));
    return pattern.test(row.searchText);
  };
}

// Return a test of a row for each part of a search. What names no column is searched for as words.
function searchTests(query, heads) {
  const tests = [];
  let rest = normalized(query).replaceAll("==", "=");
  for (const { name, column } of columnNames(heads)) {
    const condition = `(?<![^\\s,;])${escapedForRegExp(name)}(<=|>=|=|<|>)([^\\s,;]*)[,;]?`;
    rest = rest.replace(new RegExp(condition, "g"), (_, relation, wanted) => {
      tests.push(conditionTest(column, relation, wanted));
      return " ";
    });
  }
  const words = rest.split(/[,;]?\s+/).filter(Boolean);
  return [...tests, ...words.map(wordTest)];
}
