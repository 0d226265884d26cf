"use strict";

/** @typedef {{topic: string, text: string, share?: number}} Fact */
/** @typedef {{name: string, parent: ?number, facts: Fact[]}} Drawn */
/**
 * @typedef {object} Row
 * @property {Drawn} node
 * @property {?Row} parent
 * @property {number} depth
 * @property {number} descendants
 * @property {string} words What a search looks in.
 * @property {boolean} isOpen
 * @property {boolean} isWanted Whether it or a descendant matches.
 * @property {boolean} isFiltered Whether it shows only the children that are wanted.
 * @property {HTMLElement} element
 */

/** At first, as many levels are open as fit in this many rows. */
const FIRST_ROWS = 300;

/** @type {{title: string, nodes: Drawn[], arrows: {from: number, to: number}[]}} */
const diagram = JSON.parse(document.getElementById("data").textContent);
const [search, problems, count] = ["search", "problems", "count"].map((id) => document.getElementById(id));

/** @type {(tag: string, className: string, text?: string) => HTMLElement} */
function make(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

/** Parents come before their children. @type {() => Row[]} */
function readRows() {
  for (const { from, to } of diagram.arrows) {
    diagram.nodes[to].facts.push({ topic: "link", text: `also under ${diagram.nodes[from].name}` });
  }
  /** @type {Row[]} */
  const all = [];
  for (const node of diagram.nodes) {
    const parent = node.parent === null ? null : all[node.parent];
    const words = [node.name, ...node.facts.map((fact) => fact.text)].join("\n").toLowerCase();
    all.push({ node, parent, words, depth: parent ? parent.depth + 1 : 0, descendants: 0, element: make("div", "row") });
  }
  for (const row of all.toReversed()) {
    if (row.parent) row.parent.descendants += row.descendants + 1;
  }
  return all;
}

/** A row gets its content when it is first shown. @type {(row: Row) => void} */
function fill(row) {
  const fold = make(row.descendants ? "button" : "span", "fold");
  const body = make("div", "body");
  body.append(make("span", "name", row.node.name), make("span", "size", row.descendants ? `+${row.descendants}` : ""));
  for (const { topic, text, share } of row.node.facts) {
    const fact = make("span", `fact ${topic}${share >= 0.9 ? " full" : ""}`, text);
    fact.title = topic;
    if (share !== undefined) fact.style.setProperty("--share", `${share * 100}%`);
    body.append(fact);
  }
  if (row.descendants) {
    fold.ariaLabel = `Descendants of ${row.node.name}`;
    fold.onclick = () => {
      Object.assign(row, { isOpen: !row.isOpen, isFiltered: false });
      show();
    };
  }
  Object.assign(row.element, { role: "listitem", ariaLevel: row.depth + 1 });
  row.element.style.setProperty("--depth", row.depth);
  row.element.append(fold, body);
}

function show() {
  for (const row of rows) {
    const { parent, element } = row;
    const isShown = parent
      ? !parent.element.hidden && parent.isOpen && (row.isWanted || !parent.isFiltered)
      : row.isWanted;
    element.hidden = !isShown;
    if (isShown && !element.firstChild) fill(row);
    if (isShown && row.descendants) element.firstChild.ariaExpanded = row.isOpen;
  }
}

/** @type {() => number} */
function levelsThatFit() {
  const widths = [];
  for (const { depth } of rows) widths[depth] = (widths[depth] ?? 0) + 1;
  let total = 0;
  return widths.filter((width) => (total += width) <= FIRST_ROWS).length;
}

function filter() {
  const terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const onlyProblems = problems.ariaPressed === "true";
  const isSearch = terms.length > 0 || onlyProblems;
  const levels = isSearch ? 0 : levelsThatFit();
  let matches = 0;
  for (const row of rows) {
    const isMatch = isSearch && terms.every((term) => row.words.includes(term))
      && (!onlyProblems || row.node.facts.some((fact) => fact.topic === "problem"));
    matches += Number(isMatch);
    row.element.classList.toggle("match", isMatch);
    Object.assign(row, { isWanted: isMatch || !isSearch, isOpen: row.depth + 1 < levels, isFiltered: false });
  }
  for (const row of isSearch ? rows.toReversed() : []) {
    if (row.isWanted && row.parent) Object.assign(row.parent, { isWanted: true, isOpen: true, isFiltered: true });
  }
  count.value = isSearch ? `${matches} of ${rows.length}` : `${rows.length} in all`;
  show();
}

/** @type {(isOpen: boolean) => void} */
function foldAll(isOpen) {
  for (const row of rows) row.isOpen = isOpen;
  show();
}

const rows = readRows();
document.querySelector("h1").textContent = diagram.title;
document.title = `${diagram.title} - Coppice`;
search.oninput = filter;
problems.onclick = () => {
  problems.ariaPressed = problems.ariaPressed !== "true";
  filter();
};
document.getElementById("expand").onclick = () => foldAll(true);
document.getElementById("collapse").onclick = () => foldAll(false);
filter();
const tree = document.getElementById("tree");
for (const row of rows) tree.append(row.element);
