// What is on show, and how the user changes it. The address holds the function, so that Back works.

/** A drag shorter than this many pixels is a click. */
const SHORTEST_DRAG = 5;
/** A second click within this many milliseconds may make a double click. */
const DOUBLE_CLICK = 500;
/** How many moments of greatest need the summary names. */
const NAMED_PEAKS = 4;

const [functionMenu, spaceMenu, arenaMenu] = ["function", "space", "arena"].map((id) => /** @type {HTMLSelectElement} */ (byId(id)));

/** @type {Scene} */
let scene;
/** The view of everything, and those that the user has left.
 * @type {{whole: Zoom, earlier: Zoom[]}} */
let zooms;

/** @type {() => FunctionData} */
const shownFunction = () => report.functions[Number(functionMenu.value)];

/** @type {() => HTMLInputElement[]} */
const sizeFields = () => [...byId("sizes").querySelectorAll("input")];

/** The one in the address, or else the public function with the highest peak.
 * @type {() => number} */
function wantedFunction() {
  if (/^#\d+$/.test(location.hash) && report.functions[Number(location.hash.slice(1))]) return Number(location.hash.slice(1));
  const weight = (/** @type {FunctionData} */ data) => [Number(data.public), Number(data.dimensions.length > 0), data.known_peak_bytes];
  const isHeavier = (/** @type {FunctionData} */ one, /** @type {FunctionData} */ other) => (
    (weight(one).map((part, index) => part - weight(other)[index]).find(Boolean) ?? 0) > 0);
  return report.functions.reduce((best, data, index) => (isHeavier(data, report.functions[best]) ? index : best), 0);
}

/** @type {() => void} */
function showFunction() {
  functionMenu.value = String(wantedFunction());
  const { spaces, dimensions } = shownFunction();
  const options = spaces.map((space, index) => new Option(space.name ?? "default", String(index)));
  spaceMenu.replaceChildren(new Option("all", "all"), ...options);
  byId("space-label").hidden = spaces.length < 2;
  byId("sizes").replaceChildren(...dimensions.map(({ name, ordinal }) => {
    const value = report.sizes[ordinal % report.sizes.length] ?? report.example_size;
    const changed = () => {
      byId("example").hidden = true;
      showFigures();
    };
    return element("label", {}, `${name} `, element("input", { type: "number", min: 0, value, oninput: changed }));
  }));
  byId("example").hidden = report.sizes.length > 0 || !dimensions.length;
  byId("example").textContent = "These sizes are only examples, and so are the figures. Enter yours.";
  showFigures();
}

/** @type {() => void} */
function showFigures() {
  const data = shownFunction();
  const inputs = sizeFields().map((field) => (Number.isSafeInteger(field.valueAsNumber) && field.valueAsNumber >= 0 ? field.valueAsNumber : null));
  const figures = new Figures(data, inputs, spaceMenu.value === "all" ? undefined : data.spaces[Number(spaceMenu.value)].name);
  const position = figures.peaks[0]?.position ?? 0;
  const arenas = figures.items.filter(hasSlots);
  const arenaName = (/** @type {Item} */ item, /** @type {number} */ index) => `${item.data.storage} ${index + 1}, ${amountText(item.amount)}, by offset`;
  arenaMenu.replaceChildren(...arenas.map((item, index) => new Option(arenaName(item, index), String(item.index))), new Option("all memory, stacked", "all"));
  const fullest = arenas.toSorted((left, right) => heldAt(right, position).known - heldAt(left, position).known)[0];
  const isMost = fullest && 2 * heldAt(fullest, position).known >= highest(figures.needed).known;
  arenaMenu.value = isMost ? String(fullest.index) : "all";
  scene = { figures, boxes: [], zoom: { from: 0, to: 1, low: 0, high: 1 }, position, chosen: null };
  showSummary(inputs);
  showCopies(scene, choose);
  showArena();
  goTo(position);
}

/** @type {(inputs: (?number)[]) => void} */
function showSummary(inputs) {
  const { figures } = scene;
  const { data, peaks } = figures;
  const isExample = !byId("example").hidden;
  /** @type {(title: string, amount: Amount, id?: string) => HTMLElement} */
  const total = (title, amount, id = "") => element("div", {}, element("dt", {}, isExample ? `${title}, for example` : title),
    element("dd", { id, title: `${amountText(amount, digits)} bytes` }, amountText(amount)));
  const spaces = data.spaces.length > 1 && spaceMenu.value === "all" ? data.spaces : [];
  const peak = highest(figures.held);
  byId("totals").replaceChildren(
    total("Peak", { ...peak, open: peak.open || data.name === null }, "peak"),
    ...spaces.map(({ name }) => total(`Space ${name ?? "default"}`, highest(new Figures(data, inputs, name).held))),
    total("Most in use", highest(figures.needed)),
    total("Copied", figures.copied()),
  );

  const [first, ...others] = peaks.slice(0, NAMED_PEAKS).map(({ position }) => link(opText(figures.momentAt(position)), () => goTo(position)));
  const more = peaks.length > NAMED_PEAKS ? ` and ${digits(peaks.length - NAMED_PEAKS)} more` : "";
  const alike = others.length ? [" About as much is needed at ", ...others.flatMap((other, index) => (index ? ["; ", other] : [other])), `${more}.`] : [];
  const unsized = peak.open ? " Some sizes are not known, and are left out of the drawings." : "";
  if (first) byId("why").replaceChildren("Most memory is needed at ", first, `: ${amountText(highest(figures.needed))}.`, ...alike, unsized);
  else byId("why").replaceChildren(peak.open ? "No size of a buffer is known." : "This function needs no memory of its own.");

  byId("advice").replaceChildren(...data.peak_fixes.map((fix) => {
    const sizes = fix.example_size === null ? report.sizes.join(", ") : `all ${fix.example_size}`;
    const trial = `${size(fix.peak_bytes_before)} → ${size(fix.peak_bytes_after)}`;
    return element("li", {}, element("b", {}, trial), data.dimensions.length ? ` (with sizes ${sizes}): ` : ": ", fix.message);
  }));
}

/** @type {() => void} */
function showArena() {
  const { figures } = scene;
  const arena = arenaMenu.value === "all" ? null : figures.all[Number(arenaMenu.value)];
  scene.boxes = arena ? boxesIn(figures, arena) : stackedBoxes(figures);
  const high = scene.boxes.reduce((most, box) => Math.max(most, box.bottom + box.height), Math.max(arena?.amount.known ?? 0, 1));
  zooms = { whole: { from: 0, to: Math.max(figures.data.positions, 1), low: 0, high }, earlier: [] };
  showLegend("map-legend", [...new Set(scene.boxes.map((box) => box.item.data.storage))].map((storage) => [storage, STORAGE[storage]]));
  setZoom(zooms.whole);
}

/** @type {() => void} */
function draw() {
  drawChart(scene);
  drawMap(scene);
  [aliveTable, bufferTable, copyTable].forEach((table) => table.mark(scene.chosen));
}

/** @type {() => boolean} */
const isZoomed = () => JSON.stringify(scene.zoom) !== JSON.stringify(zooms.whole);

/** Shows as much of `wanted` as exists.
 * @type {(wanted: Zoom) => void} */
function setZoom(wanted) {
  /** @type {(start: number, end: number, limit: number) => number[]} */
  const fit = (start, end, limit) => {
    const length = Math.min(Math.max(end - start, 4), limit);
    const fitted = Math.min(Math.max(start, 0), limit - length);
    return [fitted, fitted + length];
  };
  const [[from, to], [low, high]] = [fit(wanted.from, wanted.to, zooms.whole.to), fit(wanted.low, wanted.high, zooms.whole.high)];
  scene.zoom = { from, to, low, high };
  byId("zoom-back").toggleAttribute("disabled", !zooms.earlier.length);
  showBuffers(scene, isZoomed(), choose);
  draw();
}

/** @type {(wanted: Zoom) => void} */
function zoomTo(wanted) {
  zooms.earlier.push(scene.zoom);
  setZoom(wanted);
}

/** @type {() => void} */
const zoomBack = () => setZoom(zooms.earlier.pop() ?? scene.zoom);

/** Scales the view about the selection. Only the map can be scaled upwards.
 * @type {(factor: number, isUpwardsToo: boolean) => void} */
function zoomBy(factor, isUpwardsToo) {
  const { zoom, position, boxes, chosen } = scene;
  const box = boxes.find((it) => it.item === chosen);
  const middle = box ? box.bottom + box.height / 2 : (zoom.low + zoom.high) / 2;
  const [across, up] = [(zoom.to - zoom.from) * factor, (zoom.high - zoom.low) * factor];
  const upwards = isUpwardsToo ? { low: middle - up / 2, high: middle + up / 2 } : {};
  zoomTo({ ...zoom, from: position + 0.5 - across / 2, to: position + 0.5 + across / 2, ...upwards });
}

/** A view, moved by shares of its width and its height.
 * @type {(zoom: Zoom, right: number, up: number) => Zoom} */
function panned({ from, to, low, high }, right, up) {
  const [positions, bytes] = [right * (to - from), up * (high - low)];
  return { from: from + positions, to: to + positions, low: low + bytes, high: high + bytes };
}

/** @type {(position: number) => void} */
function goTo(position) {
  Object.assign(scene, { position, chosen: null });
  const { from, to } = scene.zoom;
  if (position < from || position >= to) setZoom({ ...scene.zoom, from: position - (to - from) / 2, to: position + (to - from) / 2 });
  showAlive(scene, choose);
  byId("detail").replaceChildren(...momentDetail(scene.figures, position));
  draw();
}

/** @type {(subject: Item | CopyGroup) => void} */
function choose(subject) {
  scene.chosen = subject;
  byId("detail").replaceChildren(...("copies" in subject ? copiesDetail(subject) : bufferDetail(scene.figures, subject)));
  draw();
}

/** The nearest op to a point of the chart. Where a pixel holds many, the one that needs most.
 * @type {(position: number, plot: Plot) => number} */
function positionNear(position, plot) {
  const { needed, data } = scene.figures;
  const reach = (plot.zoom.to - plot.zoom.from) / plot.across;
  const near = data.moments.slice(indexAt(data.moments, position - reach), indexAt(data.moments, position + reach) + 1);
  const need = (/** @type {Moment} */ moment) => needed[indexAt(needed, moment.position)].known;
  const inView = near.filter((moment) => moment.position >= plot.zoom.from);
  return inView.toSorted((left, right) => need(right) - need(left))[0]?.position ?? Math.ceil(plot.zoom.from);
}

/** @type {(event: KeyboardEvent, isMap: boolean) => void} */
function pressKey(event, isMap) {
  const moments = scene.figures.data.moments;
  const step = (/** @type {number} */ count) => goTo(moments[indexAt(moments, scene.position) + count]?.position ?? scene.position);
  const pan = (/** @type {number} */ right, /** @type {number} */ up) => setZoom(panned(scene.zoom, right / 4, up / 4));
  /** @type {Record<string, () => void>} */
  const actions = {
    ArrowLeft: () => (event.shiftKey ? pan(-1, 0) : step(-1)),
    ArrowRight: () => (event.shiftKey ? pan(1, 0) : step(1)),
    ArrowUp: () => pan(0, 1),
    ArrowDown: () => pan(0, -1),
    "+": () => zoomBy(0.5, isMap),
    "=": () => zoomBy(0.5, isMap),
    "-": () => zoomBy(2, true),
    Backspace: zoomBack,
    0: () => zoomTo(zooms.whole),
  };
  if (!Object.hasOwn(actions, event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  actions[event.key]();
}

/** Makes a drawing answer to the pointer and the keyboard.
 * @type {(id: string, plotOf: (scene: Scene) => Plot) => void} */
function listen(id, plotOf) {
  const [canvas, isMap] = [byId(id), id === "map"];
  const band = /** @type {HTMLElement} */ (canvas.nextElementSibling);
  /** @type {?{x: number, y: number, pans: boolean, zoom: Zoom}} */
  let drag = null;
  /** The selection before the first click of what may be a double click. */
  let before = { time: -Infinity, position: 0, chosen: scene.chosen };
  /** @type {(start: {x: number, y: number}, event: PointerEvent) => boolean[]} */
  const moved = (start, event) => [event.offsetX - start.x, isMap ? event.offsetY - start.y : 0].map((it) => Math.abs(it) >= SHORTEST_DRAG);

  canvas.onkeydown = (event) => pressKey(event, isMap);
  canvas.onpointerdown = (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.offsetX, y: event.offsetY, pans: event.shiftKey, zoom: scene.zoom };
  };
  canvas.onpointercancel = () => {
    drag = null;
    band.hidden = true;
  };
  canvas.onpointermove = (event) => {
    const plot = plotOf(scene);
    const { offsetX: x, offsetY: y } = event;
    if (drag?.pans) {
      setZoom(panned(drag.zoom, (drag.x - x) / plot.across, isMap ? (y - drag.y) / plot.up : 0));
    } else if (drag) {
      const [isAcross, isUp] = moved(drag, event);
      const [left, width] = isAcross ? [Math.min(x, drag.x), Math.abs(x - drag.x)] : [MARGIN.left, plot.across];
      const [top, height] = isUp ? [Math.min(y, drag.y), Math.abs(y - drag.y)] : [MARGIN.top, plot.up];
      Object.assign(band.style, { left: `${left}px`, width: `${width}px`, top: `${top}px`, height: `${height}px` });
      band.hidden = !isAcross && !isUp;
    } else {
      const point = plot.pointAt(x, y);
      const item = isMap ? itemAt(scene, point) : undefined;
      const { needed } = scene.figures;
      const moment = `${opText(scene.figures.momentAt(point.position))}: ${amountText(needed[indexAt(needed, point.position)])} in use`;
      byId("hover").textContent = item ? `${item.data.name}, ${amountText(item.amount)}: ${writerText(item)}` : moment;
    }
  };
  canvas.onpointerup = (event) => {
    if (!drag) return;
    const [start, plot] = [drag, plotOf(scene)];
    const [one, other] = [plot.pointAt(start.x, start.y), plot.pointAt(event.offsetX, event.offsetY)];
    const [isAcross, isUp] = moved(start, event);
    drag = null;
    band.hidden = true;
    if (start.pans) return;
    if (isAcross || isUp) {
      const across = isAcross ? { from: Math.min(one.position, other.position), to: Math.max(one.position, other.position) } : {};
      const up = isUp ? { low: Math.min(one.bytes, other.bytes), high: Math.max(one.bytes, other.bytes) } : {};
      zoomTo({ ...scene.zoom, ...across, ...up });
      return;
    }
    if (event.timeStamp - before.time > DOUBLE_CLICK) before = { time: event.timeStamp, position: scene.position, chosen: scene.chosen };
    const item = isMap ? itemAt(scene, other) : undefined;
    if (item) choose(item);
    else goTo(positionNear(other.position, plot));
  };
  canvas.ondblclick = () => {
    zoomTo(zooms.whole);
    goTo(before.position);
    if (before.chosen) choose(before.chosen);
  };
}

/** @type {() => void} */
function start() {
  const title = `Memory of ${report.model ?? "nothing"}`;
  document.title = title;
  byId("model").textContent = title;
  byId("passes").textContent = report.passes ? `After ${report.passes}` : "No pass has run";
  const hasBuffers = report.functions.some((data) => data.buffers.length);
  byId("warning").hidden = report.ops_on_tensors === 0;
  byId("warning").textContent = `${hasBuffers ? "Not all was bufferized" : "Nothing was bufferized"}: the memory of ${
    counted(report.ops_on_tensors, "op")} on tensors is not counted. Run --bufferization-pipeline.`;
  if (!report.functions.length) {
    document.querySelector("main")?.replaceChildren("There are no functions.");
    return;
  }
  report.functions.forEach((data, index) => functionMenu.add(new Option(functionName(data), String(index))));
  showLegend("chart-legend", [["heap", "in use"], ["idle", "idle in an arena"], ["mark", "most needed"], ["stack", "copy"]]);
  showFunction();

  byId("settings").onsubmit = (event) => event.preventDefault();
  functionMenu.onchange = () => location.assign(`#${functionMenu.value}`);
  spaceMenu.onchange = showFigures;
  arenaMenu.onchange = showArena;
  byId("search").oninput = () => setZoom(scene.zoom);
  byId("zoom-in").onclick = () => zoomBy(0.5, scene.chosen !== null);
  byId("zoom-out").onclick = () => zoomBy(2, true);
  byId("zoom-back").onclick = zoomBack;
  byId("zoom-all").onclick = () => zoomTo(zooms.whole);
  listen("live", chartPlot);
  listen("map", mapPlot);
  addEventListener("hashchange", showFunction);
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").onchange = draw;
}

start();
