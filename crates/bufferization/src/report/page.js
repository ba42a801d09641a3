// Draws the report. Whatever came from the input is put in as text, never as markup.
"use strict";

/** @typedef {{file: string, line: number, column: number, origin: ?string, text?: string}} Place */
/** @typedef {{name: string, storage: string, type: ?string, bytes: ?number, instances: ?number, lifetime: number[],
 *   arena: ?number, arena_offset: ?number, location: ?Place}} Buffer */
/** @typedef {{name: string, type: string, bytes: ?number, trips: ?number, total_bytes: ?number, conditional: boolean,
 *   position: number, cause: string, message: string, location: ?Place, fixes: {message: string}[],
 *   locations: {role: string, message: string, location: ?Place}[]}} Copy */
/** @typedef {{buffer: Buffer, bottom: number, height: number}} Box */
/** @typedef {{title: string, key: function(*): (number|string|null), show?: function(*): string}} Column */

const ROWS = 50;
const MARGIN = { left: 70, right: 8, top: 18, bottom: 24 };
const STORAGE = {
  heap: "heap", arena: "arena", slot: "in an arena", stack: "stack", global: "global",
  result: "result of a call", call: "inside a call", leak: "leaked by a call",
};

/** @type {function(string): HTMLElement} */
const byId = (id) => document.getElementById(id);
/** @type {function(string): string} */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const functions = JSON.parse(byId("report").textContent).functions;
/** The function on show, what is drawn of it, the positions in view, and the moment and the item that are selected. */
const view = { shown: null, boxes: [], used: [], from: 0, to: 1, moment: 0, chosen: null };

/** @type {function(string, Object, ...(Node|string)): HTMLElement} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {function(?number): string} */
function size(bytes) {
  if (bytes === null) return "unknown";
  const power = bytes < 1024 ? 0 : Math.floor(Math.log2(bytes) / 10);
  return power ? `${(bytes / 1024 ** power).toFixed(1)} ${"KMGTPE"[power - 1]}iB` : `${Math.round(bytes)} B`;
}

/** @type {function(?number, number): string} */
const sum = (exact, known) => (exact === null && known > 0 ? `${size(known)} + unknown` : size(exact));

/** @type {function(?number): string} */
const count = (value) => String(value ?? "unknown");

/** @type {Column} */
const NAME = { title: "Value", key: (item) => item.name };
/** @type {Column} */
const LINE = { title: "Line", key: (item) => item.location?.line ?? null, show: count };

/** Gives each buffer a height on the map: its offset if it is in an arena, and else the first gap that fits.
 * @type {function(Buffer[], number): Box[]} */
function arrange(buffers, nominal) {
  const boxes = buffers.map((buffer) => (
    { buffer, bottom: 0, height: (buffer.bytes ?? nominal) * (buffer.instances ?? 1) }));
  const events = boxes.filter((box) => box.buffer.arena === null && box.height > 0).flatMap((box) => {
    const [first, last] = box.buffer.lifetime;
    return last < first ? [] : [{ at: first, box, starts: 1 }, { at: last + 1, box, starts: 0 }];
  });
  events.sort((a, b) => a.at - b.at || a.starts - b.starts);
  const gaps = [{ from: 0, to: Infinity }];
  for (const { box, starts } of events) {
    if (starts) {
      const gap = gaps.find((it) => it.to - it.from >= box.height);
      box.bottom = gap.from;
      gap.from += box.height;
      if (gap.from === gap.to) gaps.splice(gaps.indexOf(gap), 1);
    } else {
      const freed = { from: box.bottom, to: box.bottom + box.height };
      let next = gaps.findIndex((it) => it.to > freed.to);
      if (gaps[next].from === freed.to) freed.to = gaps.splice(next, 1)[0].to;
      if (gaps[next - 1]?.to === freed.from) freed.from = gaps.splice(--next, 1)[0].from;
      gaps.splice(next, 0, freed);
    }
  }
  for (const box of boxes.filter((it) => it.buffer.arena !== null)) {
    box.bottom = boxes[box.buffer.arena].bottom + box.buffer.arena_offset;
  }
  return boxes;
}

/** The live bytes without the parts of arenas that no buffer is in, where that changes.
 * @type {function(Object): number[][]} */
function bytesInUse({ buffers, live_bytes: live }) {
  const changes = new Map();
  const add = (position, bytes) => changes.set(position, (changes.get(position) ?? 0) + bytes);
  live.forEach(([position, bytes], index) => add(position, bytes - (live[index - 1]?.[1] ?? 0)));
  for (const { storage, bytes, lifetime: [first, last] } of buffers) {
    const change = ({ arena: -1, slot: 1 }[storage] ?? 0) * (bytes ?? 0);
    add(first, change);
    add(last + 1, -change);
  }
  let [used, step] = [0, 0];
  return [...changes].sort(([a], [b]) => a - b).map(([position, change]) => {
    while (live[step + 1]?.[0] <= position) step += 1;
    return [position, Math.min((used += change), live[step]?.[1] ?? 0)];
  });
}

/** Clears a canvas, draws axes up to `top` bytes, and returns its pen and scales.
 * @type {function(HTMLCanvasElement, number): Object} */
function chart(canvas, top) {
  const { clientWidth: width, clientHeight: height } = canvas;
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  const [across, up] = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
  const x = (position) => MARGIN.left + ((position - view.from) / (view.to - view.from)) * across;
  const y = (bytes) => MARGIN.top + up - (bytes / Math.max(top, 1)) * up;
  const label = (text, left, base, textAlign, ink = "faint") => {
    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign, fillStyle: colour(ink) }).fillText(text, left, base);
  };
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(top / 4)));
  for (let bytes = 0; bytes <= top; bytes += step) {
    label(size(bytes), MARGIN.left - 6, y(bytes) + 4, "right");
    Object.assign(pen, { fillStyle: colour("rule") }).fillRect(MARGIN.left, Math.round(y(bytes)), across, 1);
  }
  label(`position ${view.from}`, MARGIN.left, height - 3, "left");
  label(`${view.to}`, width - MARGIN.right, height - 3, "right");
  pen.beginPath();
  pen.rect(MARGIN.left, 0, across, height);
  pen.clip();
  const rule = (position, ink) => {
    Object.assign(pen, { fillStyle: colour(ink) }).fillRect(x(position + 0.5) - 0.75, MARGIN.top - 4, 1.5, up + 4);
  };
  return { pen, x, y, label, rule, middle: width / 2 };
}

/** @type {function(): void} */
function drawLive() {
  const { shown, chosen } = view;
  const { pen, x, y, label, rule, middle } = chart(byId("live"), shown.known_peak_bytes);
  for (const [steps, ink] of [[shown.live_bytes, "idle"], [view.used, "heap"]]) {
    pen.beginPath();
    pen.moveTo(x(0), y(0));
    steps.forEach(([position, bytes], index) => {
      pen.lineTo(x(position), y(bytes));
      pen.lineTo(x(steps[index + 1]?.[0] ?? shown.positions), y(bytes));
    });
    pen.lineTo(x(shown.positions), y(0));
    Object.assign(pen, { fillStyle: colour(ink) }).fill();
  }
  if (view.moment !== shown.peak_position) rule(view.moment, "faint");
  pen.fillStyle = colour("ink");
  shown.copies.forEach((copy) => pen.fillRect(x(copy.position + 0.5) - 0.5, y(0) + 3, 1, 6));
  if (chosen?.cause) rule(chosen.position, "ink");
  rule(shown.peak_position, "mark");
  const at = x(shown.peak_position + 0.5);
  label(`peak ${sum(shown.peak_bytes, shown.known_peak_bytes)}`, at, 10, at < middle ? "left" : "right", "mark");
}

/** @type {function(): void} */
function drawMap() {
  const top = view.boxes.reduce((most, box) => Math.max(most, box.bottom + box.height), 0);
  const { pen, x, y, rule } = chart(byId("map"), top);
  const inks = Object.fromEntries([...Object.keys(STORAGE), "paper", "ink"].map((name) => [name, colour(name)]));
  const frame = ({ buffer: { lifetime: [first, last] }, bottom, height }) => [
    x(first), y(bottom + height), Math.max(x(last + 1) - x(first), 1), Math.max(y(0) - y(height), 1),
  ];
  for (const box of view.boxes) {
    const [rectangle, { storage, bytes }] = [frame(box), box.buffer];
    Object.assign(pen, { fillStyle: inks[storage], strokeStyle: inks.paper, globalAlpha: bytes === null ? 0.35 : 1 });
    pen.fillRect(...rectangle);
    if (rectangle[2] > 4 && rectangle[3] > 4) pen.strokeRect(...rectangle);
  }
  Object.assign(pen, { globalAlpha: 1, strokeStyle: inks.ink, lineWidth: 2 });
  view.boxes.filter((box) => box.buffer === view.chosen).forEach((box) => pen.strokeRect(...frame(box)));
  if (view.chosen?.cause) rule(view.chosen.position, "ink");
  rule(view.shown.peak_position, "mark");
  view.bufferAt = ({ offsetX, offsetY }) => view.boxes.findLast((box) => {
    const [left, upper, width, height] = frame(box);
    return offsetX >= left - 1 && offsetX <= left + width + 1 && offsetY >= upper - 1 && offsetY <= upper + height + 1;
  })?.buffer;
}

/** @type {function(): void} */
function draw() {
  drawLive();
  drawMap();
}

/** @type {function(?Place, string, string): HTMLElement[]} */
function excerpt(place, message, role) {
  if (!place) return [];
  const [origin, ...callers] = place.origin?.split(", called from ") ?? [];
  const stack = callers.map((caller) => element("div", {}, `called from ${caller}`));
  const from = element(callers.length ? "summary" : "div", {}, origin ? `from ${origin}` : "");
  return [
    element("div", { className: "label" }, message),
    element("pre", { className: role, title: `${place.file}:${place.line}:${place.column}` },
      element("span", { className: "faint" }, `${place.line}  `), place.text ?? ""),
    element(callers.length ? "details" : "div", { className: "faint" }, from, ...stack),
  ];
}

/** @type {function(Copy): HTMLElement[]} */
function describeCopy(copy) {
  const trips = copy.trips === 1 ? "" : ` × ${copy.trips ?? "an unknown number of"} trips`;
  const branch = copy.conditional ? ", if its branch is taken" : "";
  return [
    element("h2", {}, `Copy of ${copy.name}`),
    element("p", { className: "faint" }, `${size(copy.bytes)}${trips}${branch} · ${copy.type}`),
    element("p", {}, `Because ${copy.message}.`),
    ...copy.locations.flatMap((label) => excerpt(label.location, label.message, label.role)),
    ...copy.fixes.map((fix, index) => element("p", { className: "fix" }, element("b", {}, index ? "Or: " : "Fix: "), fix.message)),
  ];
}

/** @type {function(Buffer): HTMLElement[]} */
function describeBuffer(buffer) {
  const count = buffer.instances === 1 ? "" : ` × ${buffer.instances ?? "an unknown number"}`;
  const offset = buffer.arena === null ? "" : `, at offset ${buffer.arena_offset}`;
  return [
    element("h2", {}, `Buffer ${buffer.name}`),
    element("p", { className: "faint" }, `${size(buffer.bytes)}${count}${buffer.type ? ` · ${buffer.type}` : ""}`),
    element("p", {}, `Storage: ${STORAGE[buffer.storage]}${offset}. Alive from position ${buffer.lifetime.join(" to ")}.`),
    ...excerpt(buffer.location, "It is made for this op:", "definition"),
  ];
}

/** @type {function(?(Buffer|Copy)): void} */
function choose(item) {
  view.chosen = item;
  const none = () => [element("p", { className: "faint" }, "Select a buffer or a copy to see its source.")];
  byId("detail").replaceChildren(...(!item ? none : item.cause ? describeCopy : describeBuffer)(item));
  document.querySelectorAll("tbody tr").forEach((row) => row.classList.toggle("chosen", row.item === item));
  draw();
}

/** Fills a table that sorts by any column, and shows more rows on request. Unknown sorts as the largest.
 * @type {function(HTMLElement, Array, Column[], number, number=, number=): Array} */
function table(target, items, columns, by, direction = -1, limit = ROWS) {
  const key = (item) => columns[by].key(item) ?? Infinity;
  const sorted = items.toSorted((a, b) => direction * ((key(a) > key(b)) - (key(a) < key(b))));
  const className = (column) => (column.show ? "number" : "");
  const heads = columns.map((column, index) => {
    const onclick = () => {
      table(target, items, columns, index, index === by ? -direction : column.show ? -1 : 1, limit);
      target.querySelectorAll("th button")[index].focus();
    };
    const ariaSort = index !== by ? null : direction > 0 ? "ascending" : "descending";
    return element("th", { className: className(column), ariaSort }, element("button", { onclick }, column.title));
  });
  const rows = sorted.slice(0, limit).map((item) => element(
    "tr",
    {
      item, tabIndex: 0, className: item === view.chosen ? "chosen" : "",
      onclick: () => choose(item), onkeydown: (event) => event.key === "Enter" && choose(item),
    },
    ...columns.map((column) => element("td", { className: className(column) }, (column.show ?? String)(column.key(item)))),
  ));
  const onclick = () => table(target, items, columns, by, direction, limit * 4);
  const footer = items.length > limit ? [element("button", { onclick }, `${items.length - limit} more…`)] : items.length ? [] : ["None"];
  target.replaceChildren(
    element("thead", {}, element("tr", {}, ...heads)),
    element("tbody", {}, ...rows),
    ...footer.map((it) => element("tfoot", {}, element("tr", {}, element("td", { colSpan: columns.length }, it)))),
  );
  return sorted;
}

/** Lists the buffers that are alive at `moment`, and returns them, largest first.
 * @type {function(number): Buffer[]} */
function listAlive(moment) {
  view.moment = moment;
  byId("moment").textContent = moment === view.shown.peak_position ? "Alive at the peak" : `Alive at position ${moment}`;
  const alive = view.shown.buffers.filter(({ lifetime: [first, last] }) => first <= moment && moment <= last);
  const held = ({ bytes, instances }) => (bytes === null || instances === null ? null : bytes * instances);
  return table(byId("alive"), alive, [
    NAME, { title: "Storage", key: (buffer) => STORAGE[buffer.storage] }, LINE, { title: "Size", key: held, show: size },
  ], 3);
}

/** @type {function(Object): void} */
function show(shown) {
  const boxes = arrange(shown.buffers, Math.max(Math.ceil(shown.known_peak_bytes / 16), 1));
  Object.assign(view, { shown, boxes, used: bytesInUse(shown), from: 0, to: shown.positions });
  const totals = {
    Peak: sum(shown.peak_bytes, shown.known_peak_bytes), Copied: sum(shown.copied_bytes, shown.known_copied_bytes),
    Buffers: shown.buffers.length, Copies: shown.copies.length,
  };
  byId("totals").replaceChildren(...Object.entries(totals).map(([title, value]) => (
    element("div", {}, element("dt", {}, title), element("dd", {}, value)))));
  const kinds = Object.keys(STORAGE).filter((kind) => shown.buffers.some((buffer) => buffer.storage === kind));
  byId("legend").replaceChildren(
    "Time by offset; only those in an arena are fixed.",
    shown.buffers.some((buffer) => buffer.bytes === null) ? " Pale ones are of unknown size." : "",
    ...kinds.flatMap((kind) => [element("i", { style: `background: var(--${kind})` }), STORAGE[kind]]),
  );
  byId("idle").textContent = kinds.includes("arena") ? "Pale: idle in an arena." : "";
  const buffers = listAlive(shown.peak_position);
  const copies = table(byId("copies"), shown.copies, [
    NAME, { title: "Cause", key: (copy) => copy.cause }, LINE, { title: "Trips", key: (copy) => copy.trips, show: count },
    { title: "Total", key: (copy) => copy.total_bytes, show: size },
  ], 4);
  choose(copies[0] ?? buffers[0]);
}

/** Lets a drag over `canvas` zoom both charts, and a click select what `itemAt` finds.
 * @type {function(HTMLElement, function(MouseEvent, number): ?(Buffer|Copy)): void} */
function listen(canvas, itemAt) {
  const position = ({ offsetX }) => {
    const share = (offsetX - MARGIN.left) / (canvas.clientWidth - MARGIN.left - MARGIN.right);
    return view.from + Math.min(Math.max(share, 0), 1) * (view.to - view.from);
  };
  const zoom = (from, to) => {
    Object.assign(view, { from, to: Math.max(to, from + 1) });
    draw();
  };
  let pressed = null;
  canvas.onmousedown = (event) => { pressed = event; };
  canvas.onclick = (event) => {
    const ends = [position(pressed ?? event), position(event)];
    if (pressed && Math.abs(event.clientX - pressed.clientX) > 4) zoom(Math.floor(Math.min(...ends)), Math.ceil(Math.max(...ends)));
    else choose(itemAt(event, ends[1]) ?? view.chosen);
    pressed = null;
  };
  canvas.ondblclick = () => zoom(0, view.shown.positions);
  canvas.onmousemove = (event) => {
    const [at, item] = [Math.floor(position(event)), itemAt(event, position(event))];
    const live = view.shown.live_bytes.findLast(([from]) => from <= at)?.[1] ?? 0;
    const about = item ? ` · ${item.cause ? "copy of " : ""}${item.name}, ${size(item.bytes)}` : "";
    byId("hover").textContent = `position ${at}: ${size(live)} live${about}`;
  };
}

if (functions.length === 0) {
  document.querySelector("main").replaceChildren(element("p", {}, "The module has no function with a body."));
} else {
  const weight = (it) => it.known_peak_bytes + it.known_copied_bytes + it.buffers.length;
  const ranked = functions.toSorted((a, b) => weight(b) - weight(a));
  const menu = byId("function");
  ranked.forEach((it) => menu.append(element("option", {}, it.name === null ? "(outside functions)" : `@${it.name}`)));
  menu.onchange = () => show(ranked[menu.selectedIndex]);
  listen(byId("map"), (event) => view.bufferAt(event));
  listen(byId("live"), (event, at) => {
    if (event.offsetY < byId("live").clientHeight - MARGIN.bottom) {
      const { peak_position: peak, positions } = view.shown;
      const isNearPeak = Math.abs(peak + 0.5 - at) <= (view.to - view.from) / 200;
      if (event.type === "click") listAlive(isNearPeak ? peak : Math.min(Math.floor(at), positions - 1));
      return null;
    }
    const distance = (copy) => Math.abs(copy.position + 0.5 - at);
    const near = view.shown.copies.filter((copy) => distance(copy) <= Math.max((view.to - view.from) / 200, 0.5));
    return near.sort((a, b) => distance(a) - distance(b))[0];
  });
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  show(ranked[0]);
}
