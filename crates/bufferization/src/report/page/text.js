// Words and elements. Whatever came from the input is put in as text, never as markup.

/** @type {Record<string, string>} */
const STORAGE = {
  heap: "heap", arena: "arena", workspace: "workspace", slot: "in an arena", stack: "stack", global: "global",
  result: "result of a call", call: "inside a call", leak: "leaked by a call", passed: "passed to a block",
};

/** @type {(id: string) => HTMLElement} */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {ReportData} */
const report = JSON.parse(byId("report").textContent ?? "");

/** @type {<Tag extends keyof HTMLElementTagNameMap>(tag: Tag, properties: object, ...children: (Node|string)[]) => HTMLElementTagNameMap[Tag]} */
function element(tag, properties, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/** @type {(text: string, action: () => void) => HTMLElement} */
const link = (text, action) => element("button", { type: "button", className: "link", onclick: action }, text);

/** @type {(bytes: number) => string} */
function size(bytes) {
  const power = bytes < 1024 ? 0 : Math.min(Math.floor(Math.log2(bytes) / 10), 6);
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${"KMGTPE"[power - 1]}iB` : `${Math.round(bytes)} B`;
}

/** @type {(count: number) => string} */
const digits = (count) => count.toLocaleString("en-US");

/** @type {(amount: Amount, spell?: (bytes: number) => string) => string} */
function amountText({ known, open }, spell = size) {
  if (!open) return spell(known);
  return known ? `${spell(known)} + unknown` : "unknown";
}

/** @type {(count: number, one: string, many?: string) => string} */
const counted = (count, one, many = `${one}s`) => `${digits(count)} ${count === 1 ? one : many}`;

/** @type {(data: FunctionData) => string} */
const functionName = (data) => (data.name === null ? "(outside functions)" : `@${data.name}`);

/** @type {(place: ?Place | undefined) => string} */
const lineText = (place) => (place ? `line ${place.line}` : "");

/** An op as the user knows it.
 * @type {(at: {op: string, location: ?Place} | undefined) => string} */
function opText(at) {
  if (!at) return "the start";
  const origin = at.location?.origin ? ` (${at.location.origin})` : "";
  return [at.op, lineText(at.location)].filter(Boolean).join(", ") + origin;
}

/** @type {(type: ?string) => string} */
const shapeText = (type) => type?.match(/^memref<([^,]*?)(,.*)?>$/)?.[1] ?? type ?? "";

/** A caption, and the whole line of the source.
 * @type {(caption: string, place: ?Place, role?: string) => HTMLElement[]} */
function quote(caption, place, role = "") {
  if (!place) return [];
  const where = `${place.file}:${place.line}:${place.column}${place.origin ? `, from ${place.origin}` : ""}`;
  const source = place.text ?? report.lines[place.file]?.[place.line] ?? "";
  return [
    element("div", { className: "label" }, `${caption} `, element("span", { className: "faint" }, where)),
    element("pre", { className: role, tabIndex: 0 }, source),
  ];
}

/** A link to the report of a callee, if there is one.
 * @type {(callee: ?string | undefined) => HTMLElement[]} */
function calleeLink(callee) {
  const index = callee ? report.functions.findIndex((data) => data.name === callee) : -1;
  return index < 0 ? [] : [element("p", {}, "Calls ", element("a", { href: `#${index}` }, `@${callee}`))];
}

/** @type {(figures: Figures, position: number) => HTMLElement[]} */
function momentDetail(figures, position) {
  const moment = figures.momentAt(position);
  const [needed, held] = [figures.needed, figures.held].map((steps) => amountText(steps[indexAt(steps, position)]));
  return [
    element("h2", {}, moment?.op ?? functionName(figures.data)),
    element("p", {}, `${needed} in use, of ${held} allocated.`),
    ...quote("At", moment?.location ?? figures.data.location),
    ...calleeLink(moment?.callee),
  ];
}

/** @type {(figures: Figures, item: Item) => string} */
function lifetimeText(figures, item) {
  const [first, last] = item.data.lifetime;
  const moments = figures.data.moments;
  const before = indexAt(moments, first);
  const start = moments[before]?.position < first && moments[before + 1]?.position <= last ? moments[before + 1] : moments[before];
  const lines = [start, figures.momentAt(last)].map((moment) => moment?.location?.line);
  if (last < first || lines.includes(undefined)) return "";
  return lines[0] === lines[1] ? `line ${lines[0]}` : `lines ${lines[0]}–${lines[1]}`;
}

/** @type {(figures: Figures, item: Item) => HTMLElement[]} */
function bufferDetail(figures, item) {
  const { data, amount, offset } = item;
  const facts = [
    amountText(amount, (bytes) => `${size(bytes)} (${digits(bytes)} bytes)`),
    data.instances === 1 ? "" : `${data.instances ?? "an unknown number"} at once`,
    STORAGE[data.storage] + (offset === null ? "" : ` at offset ${digits(offset)}`),
    data.memory_space === null ? "" : `memory space ${data.memory_space}`,
    lifetimeText(figures, item) && `alive over ${lifetimeText(figures, item)}`,
  ];
  const writers = data.writers.flatMap((writer) => quote(`Written by ${writer.op}`, writer.location, "write"));
  const isQuoted = data.writers.some((writer) => writer.location?.line === data.location?.line);
  return [
    element("h2", {}, `Buffer ${data.name}`),
    element("p", {}, element("code", {}, data.type ?? "")),
    element("p", {}, `${facts.filter(Boolean).join(", ")}.`),
    ...(data.expression ? [element("p", {}, "Bytes: ", element("code", {}, data.expression))] : []),
    ...calleeLink(data.callee),
    ...(isQuoted ? [] : quote("Made for", data.location)),
    ...writers,
  ];
}

/** How many places of a group of copies are listed. */
const LISTED_COPIES = 200;

/** @type {(group: CopyGroup) => HTMLElement[]} */
function copiesDetail({ copies, amount }) {
  const [first, ...others] = copies;
  const lines = others.slice(0, LISTED_COPIES).map((copy) => copy.location?.line ?? "?").join(", ");
  const more = others.length > LISTED_COPIES ? ` and ${digits(others.length - LISTED_COPIES)} more` : "";
  const condition = copies.some((copy) => copy.conditional) ? ", if all branches are taken" : "";
  return [
    element("h2", {}, `${counted(copies.length, "copy", "copies")} of ${first.name}`),
    element("p", {}, `${amountText(amount)} in each call${condition}. Because ${first.message}.`),
    ...first.fixes.map((fix) => element("p", { className: "fix" }, element("b", {}, "Fix: "), fix.message)),
    ...first.locations.flatMap((label) => quote(label.message, label.location, label.role)),
    ...(others.length ? [element("p", {}, `The others are on lines ${lines}${more}.`)] : []),
  ];
}
