// Searching a table, by words and by conditions such as "n=5,10", "bias<0" or "1<theta<2".
// What is not understood is never guessed at: the search is then not applied, and says why.

const ORDERINGS = {
  "<": { holds: (a, b) => a < b, shown: "<", reversed: ">" },
  ">": { holds: (a, b) => a > b, shown: ">", reversed: "<" },
  "<=": { holds: (a, b) => a <= b, shown: "≤", reversed: ">=" },
  ">=": { holds: (a, b) => a >= b, shown: "≥", reversed: "<=" },
};
const OTHER_SPELLINGS = { "==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=" };
const RELATION = /^(<=|>=|!=|[=<>])/;
const ORDERING = /^[<>]=?/;
const NUMBER = /^[+-]?((\d{1,3}(,\d{3})+(?!\d)|\d+)\.?\d*|\.\d+)(e[+-]?\d+)?|^-?(inf|∞)/i;
const QUOTED = /^"[^"]*"/;
const END_OF_TERM = /^($|[ ,;|&])/;

class NotUnderstood extends Error {}

// Return text in the form in which it is compared, with no space around a relation.
function normalized(text) {
  return text
    .replaceAll("−", "-")
    .replace(/[“”]/g, '"')
    .replace(/\s+/g, " ")
    .replace(/ ?(<=|>=|!=|<>|==?|[<>≠≤≥]) ?/g, (_, sign) => OTHER_SPELLINGS[sign] ?? sign)
    .trim();
}

function escapedForRegExp(text) {
  return text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
}

// A count that is only a lower bound, such as "≥ 12", is compared as that number.
function sizeOf(value) {
  return numberOf(value.replace(/^>=/, ""));
}

// What a condition can name: a column, or a setting within one, as `trim` in "yuen (trim = 0.1)".
class Field {
  #values;

  // The last of the `names` is the easiest to type. `read` gives a row's normalized value.
  constructor(title, names, rows, read, isMeasure = false) {
    Object.assign(this, { title, rows, read, isMeasure });
    this.names = [title, ...names].filter(Boolean).map(normalized);
  }

  get values() {
    return (this.#values ??= [...new Set(this.rows.map(this.read))].filter(Boolean));
  }

  get hasNumbers() {
    return this.isMeasure || this.values.some((value) => !Number.isNaN(sizeOf(value)));
  }

  // Return the values that a reader means by `wanted`, by the strictest rule that finds any.
  meantBy(wanted) {
    const isSameNumber = (value) => sizeOf(value) === numberOf(wanted);
    if (this.isMeasure) return this.values.filter(isSameNumber);
    const lower = wanted.toLowerCase();
    const rules = [
      (value) => `${value} (`.startsWith(`${wanted} (`), // A method stands for all its tunings.
      (value) => `${value.toLowerCase()} (`.startsWith(`${lower} (`),
      isSameNumber,
      (value) => value.toLowerCase().startsWith(`${lower} `),
    ];
    return rules.map((rule) => this.values.filter(rule)).find((found) => found.length) ?? [];
  }
}

function settingsIn(value) {
  const found = value.matchAll(/(?:^|\(|, )([^=(),]+)=([^(),]*)/g);
  return new Map([...found].map(([, name, setting]) => [name, setting]));
}

// `aliases` has, by the label of a tuning value, its name in the config.
function fieldsOf(heads, rows, aliases) {
  const columns = heads.map((head, column) => {
    const title = plainText(head).trim();
    const names = [head.textContent, title.replace(/ \(.*\)$/, ""), head.dataset.alias];
    const read = (row) => normalized(textOf(row, column));
    return new Field(title, names, rows, read, head.matches(".number"));
  });
  const settings = columns.slice(0, keyCount(heads)).flatMap((column) => {
    const names = new Set(column.values.flatMap((value) => [...settingsIn(value).keys()]));
    return [...names].map((name) => {
      const read = (row) => settingsIn(column.read(row)).get(name) ?? "";
      return new Field(name, [aliases.get(name)], rows, read);
    });
  });
  return [...columns, ...settings];
}

// Return the parts of a sentence that shows what a search can do, in the table's own names.
function searchHint(fields) {
  const examples = [];
  const shortestFirst = (a, b) => a.length - b.length;
  const [list] = fields
    .filter((field) => !field.isMeasure && field.values.length > 1)
    .map((field) => [field.names.at(-1), ...field.values.slice(0, 2)])
    .sort((a, b) => shortestFirst(a.join(), b.join()));
  if (list) examples.push(`${list[0]}=${list[1]},${list[2]}`, `${list[0]}!=${list[1]}`);
  const measure = fields.find((field) => field.isMeasure);
  if (measure) examples.push(`0<${measure.names.at(-1)}<1`);
  const shown = examples.flatMap((example) => [" ", element("code", {}, example)]);
  return [shown.length ? "Search for words, or for conditions such as" : "Search for words.", ...shown];
}

// Reads a search from left to right. `filters` then has the `words` and the `test` of each part,
// and `warnings` a sentence on each thing that no row has.
class Search {
  filters = [];
  warnings = [];
  #rest;

  constructor(query, fields, rows) {
    Object.assign(this, { fields, rows });
    this.#rest = normalized(query);
    try {
      while (this.#skipSeparators()) this.#readTerm();
    } catch (problem) {
      if (!(problem instanceof NotUnderstood)) throw problem;
      this.filters = [];
      this.warnings = [`This search is not applied. ${problem.message}`];
    }
  }

  // Remove and return what a pattern finds at the start of the rest, or "".
  #take(pattern) {
    const found = this.#rest.match(pattern)?.[0] ?? "";
    this.#rest = this.#rest.slice(found.length);
    return found;
  }

  // Return what `read` gives, without moving on.
  #peek(read) {
    const before = this.#rest;
    const found = read();
    this.#rest = before;
    return found;
  }

  // Remove and return the longest text that the rest starts with, before what `next` finds.
  #takeOneOf(texts, next) {
    const isExact = (text) => this.#rest.startsWith(text);
    const [found] = texts
      .filter((text) => this.#rest.slice(0, text.length).toLowerCase() === text.toLowerCase())
      .filter((text) => next.test(this.#rest.slice(text.length)))
      .sort((a, b) => b.length - a.length || isExact(b) - isExact(a));
    this.#rest = this.#rest.slice(found?.length ?? 0);
    return found;
  }

  #takeField(next) {
    const name = this.#takeOneOf(this.fields.flatMap((field) => field.names), next);
    return this.fields.find((field) => field.names.includes(name));
  }

  #skipSeparators() {
    this.#take(/^([ ,;&]|and(?= ))+/i);
    return this.#rest !== "";
  }

  #isAtRange() {
    return this.#peek(() =>
      this.#take(NUMBER) && this.#take(ORDERING) && this.#takeField(/^($|[ ,;<>])/));
  }

  #isAtCondition() {
    return this.#isAtRange() || this.#peek(() => this.#takeField(RELATION));
  }

  #readTerm() {
    if (QUOTED.test(this.#rest)) return this.#addText(this.#take(QUOTED).slice(1, -1));
    if (!this.#isAtCondition()) return this.#readWord();
    const term = this.#rest.split(" ")[0];
    if (this.#isAtRange()) this.#readRange();
    else this.#readCondition();
    const isListOfBounds = /^,[-.\d]/.test(this.#rest);
    if (isListOfBounds || !END_OF_TERM.test(this.#rest)) {
      throw new NotUnderstood(`“${term}” is not a condition that it knows.`);
    }
  }

  // Read "1<theta" or "1<theta<2".
  #readRange() {
    const [bound, relation] = [this.#take(NUMBER), this.#take(ORDERING)];
    const field = this.#takeField(/^($|[ ,;<>])/);
    this.#addOrdering(field, ORDERINGS[relation].reversed, bound);
    if (ORDERING.test(this.#rest)) this.#addOrdering(field, this.#take(ORDERING), this.#take(NUMBER));
  }

  // Read "n>5", "n=5,10" or "n!=5".
  #readCondition() {
    const [field, relation] = [this.#takeField(RELATION), this.#take(RELATION)];
    if (relation in ORDERINGS) return this.#addOrdering(field, relation, this.#take(NUMBER));
    const wanted = [this.#takeValue(field)];
    while (this.#takeLinkToAnotherValue(field)) wanted.push(this.#takeValue(field));
    this.#addEquality(field, relation === "=", wanted);
  }

  #takeValue(field) {
    const value = this.#takeOneOf(field.values, END_OF_TERM)
      ?? (this.#take(QUOTED).slice(1, -1) || this.#take(/^[^ ,;|&<>=!"]+/));
    if (!value) throw new NotUnderstood(`${field.title} needs a value to be compared with.`);
    if (field.isMeasure && Number.isNaN(sizeOf(value))) {
      throw new NotUnderstood(`${field.title} must be compared with a number.`);
    }
    return value;
  }

  // A comma can also end the condition, as in "n=5, k=2" or "n=5, welch".
  #takeLinkToAnotherValue(field) {
    const links = /^(, ?| or | ?\| ?)/i;
    const goesOn = this.#peek(() => {
      const link = this.#take(links);
      if (!link || !this.#rest || this.#isAtCondition()) return false;
      if (link !== ", " || QUOTED.test(this.#rest) || NUMBER.test(this.#rest)) return true;
      return field.meantBy(this.#rest.split(/[ ,;]/)[0]).length > 0;
    });
    return goesOn && this.#take(links);
  }

  #readWord() {
    const word = this.#take(/^[^ ;]+/).replace(/,$/, "");
    if (/^(or|\|+)$/i.test(word)) {
      throw new NotUnderstood("Every part must hold. For a choice of values, list them, as in n=5,10.");
    }
    // A message or a command may hold such text as "n=5" in a table that has no column n.
    if (/[<>=]/.test(word) && !this.rows.some(textTest(word))) {
      const names = this.fields.map((field) => field.names.at(-1)).join(", ");
      throw new NotUnderstood(`“${word}” is not a condition on one of these: ${names}.`);
    }
    this.#addText(word);
  }

  #addText(text) {
    const test = textTest(text);
    this.filters.push({ words: `the text “${text}”`, test });
    if (!this.rows.some(test)) this.warnings.push(`No row has the text “${text}”.`);
  }

  #addOrdering(field, relation, bound) {
    if (!field.hasNumbers) throw new NotUnderstood(`${field.title} is no number, so use = or !=.`);
    if (!bound) throw new NotUnderstood(`${field.title} must be compared with a number.`);
    const { holds, shown } = ORDERINGS[relation];
    const limit = numberOf(bound);
    const test = (row) => holds(sizeOf(field.read(row)), limit);
    this.filters.push({ words: `${field.title} ${shown} ${limit}`, test });
  }

  #addEquality(field, isEqual, wanted) {
    const meant = new Set(wanted.flatMap((value) => field.meantBy(value)));
    for (const value of wanted.filter((each) => !field.meantBy(each).length)) {
      this.warnings.push(`No row has ${field.title} = ${value}.`);
    }
    const words = isEqual ? `= ${wanted.join(" or ")}` : `≠ ${wanted.join(", ")}`;
    const test = (row) => meant.has(field.read(row)) === isEqual;
    this.filters.push({ words: `${field.title} ${words}`, test });
  }
}

function textTest(text) {
  // "n=5" must not find "n=50" or "min=5".
  const isSetting = /.=.*\d$/.test(text);
  const literal = escapedForRegExp(text);
  const pattern = new RegExp(isSetting ? `(?<!\\w)${literal}(?!\\.?\\d)` : literal, "i");
  return (row) => {
    row.searchText ??= normalized([...row.cells].map((cell) => cell.textContent).join(" "));
    return pattern.test(row.searchText);
  };
}
