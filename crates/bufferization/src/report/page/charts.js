// The two drawings: memory over the program, and buffers by lifetime and offset.

/** What is in view: positions across, and bytes of the map upwards.
 * @typedef {{from: number, to: number, low: number, high: number}} Zoom */
/** @typedef {{item: Item, first: number, last: number, bottom: number, height: number}} Box */
/** @typedef {{figures: Figures, boxes: Box[], zoom: Zoom, position: number, chosen: ?(Item | CopyGroup)}} Scene */

const MARGIN = { left: 70, right: 10, top: 18, bottom: 22 };

/** @type {(name: string) => string} */
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** The slots of an arena, at their offsets.
 * @type {(figures: Figures, arena: Item) => Box[]} */
function boxesIn(figures, arena) {
  const slots = figures.items.filter((item) => item.data.arena === arena.index && item.offset !== null);
  return slots.flatMap((item) => boxesOf(item, item.offset ?? 0));
}

/** @type {(item: Item, bottom: number) => Box[]} */
function boxesOf(item, bottom) {
  const boxes = item.data.held.map(([first, last, count]) => ({ item, first, last, bottom, height: times(item.amount, count).known }));
  return boxes.filter((box) => box.height > 0);
}

/** All buffers. Those that are allocated on their own have no offset, so each is drawn in the lowest gap that fits.
 * @type {(figures: Figures) => Box[]} */
function stackedBoxes(figures) {
  const boxes = figures.items.filter((item) => !isSlot(item)).flatMap((item) => boxesOf(item, 0));
  const events = boxes.flatMap((box) => [{ at: box.first, box, starts: 1 }, { at: box.last + 1, box, starts: 0 }]);
  events.sort((left, right) => left.at - right.at || left.starts - right.starts);
  const gaps = [{ from: 0, to: Infinity }];
  for (const { box, starts } of events) {
    if (starts) {
      const index = gaps.findIndex((gap) => gap.to - gap.from >= box.height);
      box.bottom = gaps[index].from;
      gaps[index].from += box.height;
      if (gaps[index].from === gaps[index].to) gaps.splice(index, 1);
    } else {
      const freed = { from: box.bottom, to: box.bottom + box.height };
      let next = gaps.findIndex((gap) => gap.to > freed.to);
      if (gaps[next].from === freed.to) freed.to = gaps.splice(next, 1)[0].to;
      if (gaps[next - 1]?.to === freed.from) freed.from = gaps.splice(--next, 1)[0].from;
      gaps.splice(next, 0, freed);
    }
  }
  const bottoms = new Map(boxes.map((box) => [box.item.index, box.bottom]));
  const slots = figures.items.filter((item) => isSlot(item) && item.offset !== null && bottoms.has(item.data.arena ?? -1));
  return [...boxes, ...slots.flatMap((item) => boxesOf(item, (bottoms.get(item.data.arena ?? -1) ?? 0) + (item.offset ?? 0)))];
}

/** @type {(box: Box, zoom: Zoom) => boolean} */
const isInView = (box, zoom) => box.last + 1 > zoom.from && box.first < zoom.to && box.bottom + box.height > zoom.low && box.bottom < zoom.high;

/** The scales of a canvas. */
class Plot {
  /** @param {HTMLCanvasElement} canvas
   * @param {Zoom} zoom */
  constructor(canvas, zoom) {
    this.canvas = canvas;
    this.zoom = zoom;
    this.across = Math.max(canvas.clientWidth - MARGIN.left - MARGIN.right, 1);
    this.up = canvas.clientHeight - MARGIN.top - MARGIN.bottom;
  }

  /** @type {(position: number) => number} */
  x(position) {
    return MARGIN.left + ((position - this.zoom.from) / (this.zoom.to - this.zoom.from)) * this.across;
  }

  /** @type {(bytes: number) => number} */
  y(bytes) {
    return MARGIN.top + this.up * (1 - (bytes - this.zoom.low) / (this.zoom.high - this.zoom.low));
  }

  /** The point of the drawing that is nearest to a pixel.
   * @type {(x: number, y: number) => {position: number, bytes: number}} */
  pointAt(x, y) {
    const { from, to, low, high } = this.zoom;
    const [right, down] = [(x - MARGIN.left) / this.across, (y - MARGIN.top) / this.up].map((share) => Math.min(Math.max(share, 0), 1));
    return { position: from + right * (to - from), bytes: high - down * (high - low) };
  }

  /** Clears the canvas, draws the axes, and returns a pen that stays between them.
   * @type {(figures: Figures) => CanvasRenderingContext2D} */
  start(figures) {
    const { canvas, zoom, across, up } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "11px system-ui, sans-serif", textAlign: "right", textBaseline: "middle" });
    const tick = 2 ** Math.max(Math.ceil(Math.log2((zoom.high - zoom.low) / 5)), 0);
    for (let count = Math.ceil(zoom.low / tick); count * tick <= zoom.high; count += 1) {
      pen.fillStyle = colour("rule");
      pen.fillRect(MARGIN.left, Math.round(this.y(count * tick)), across, 1);
      pen.fillStyle = colour("faint");
      // Rounded sizes would all read the same in a close view.
      pen.fillText(tick * 64 < zoom.low ? String(count * tick) : size(count * tick), MARGIN.left - 6, this.y(count * tick));
    }
    const labels = Math.max(Math.floor(across / 130), 1);
    for (let label = 0; label <= labels; label += 1) {
      const position = zoom.from + (label / labels) * (zoom.to - zoom.from);
      pen.textAlign = label === 0 ? "left" : label === labels ? "right" : "center";
      pen.fillText(lineText(figures.momentAt(position)?.location), this.x(position), MARGIN.top + up + 13);
    }
    pen.rect(MARGIN.left, 0, across, MARGIN.top + up + 1);
    pen.clip();
    return pen;
  }

  /** @type {(pen: CanvasRenderingContext2D, position: number) => void} */
  drawCursor(pen, position) {
    pen.fillStyle = colour("ink");
    pen.fillRect(Math.round(this.x(position + 0.5)), MARGIN.top - 4, 1, this.up + 4);
  }
}

/** @type {(scene: Scene) => Plot} */
function chartPlot({ figures, zoom }) {
  const high = Math.max(highest(figures.held).known, highest(figures.needed).known, 1);
  return new Plot(/** @type {HTMLCanvasElement} */ (byId("live")), { ...zoom, low: 0, high });
}

/** @type {(scene: Scene) => Plot} */
const mapPlot = ({ zoom }) => new Plot(/** @type {HTMLCanvasElement} */ (byId("map")), zoom);

/** @type {(scene: Scene) => void} */
function drawChart(scene) {
  const { figures, zoom, position } = scene;
  const plot = chartPlot(scene);
  const pen = plot.start(figures);
  for (const { steps, fill } of [{ steps: figures.held, fill: "idle" }, { steps: figures.needed, fill: "heap" }]) {
    pen.fillStyle = colour(fill);
    for (let index = indexAt(steps, zoom.from); steps[index]?.position < zoom.to; index += 1) {
      // Whole pixels, so that a short spike is seen.
      const left = Math.floor(plot.x(steps[index].position));
      const right = Math.ceil(plot.x(steps[index + 1]?.position ?? figures.data.positions));
      pen.fillRect(left, plot.y(steps[index].known), right - left, plot.y(0) - plot.y(steps[index].known));
    }
  }
  pen.fillStyle = colour("stack");
  figures.data.copies.forEach((copy) => pen.fillRect(plot.x(copy.position + 0.5) - 1, plot.y(0) - 6, 2, 6));
  Object.assign(pen, { fillStyle: colour("mark"), textAlign: "center" });
  figures.peaks.forEach((peak) => pen.fillText("▼", plot.x(peak.position + 0.5), plot.y(peak.known) - 8));
  plot.drawCursor(pen, position);
  const held = figures.held[indexAt(figures.held, position)];
  plot.canvas.setAttribute("aria-label", `Memory over the program: ${amountText(held, digits)} bytes at ${opText(figures.momentAt(position))}`);
}

/** @type {(scene: Scene) => void} */
function drawMap(scene) {
  const { figures, boxes, zoom, position, chosen } = scene;
  const plot = mapPlot(scene);
  const pen = plot.start(figures);
  const fills = new Map(Object.keys(STORAGE).map((storage) => [storage, colour(storage)]));
  const [paper, mark] = [colour("paper"), colour("mark")];
  /** @type {(box: Box) => [number, number, number, number]} */
  const rectangle = (box) => {
    const [left, top] = [plot.x(Math.max(box.first, zoom.from)), plot.y(Math.min(box.bottom + box.height, zoom.high))];
    const [right, bottom] = [plot.x(Math.min(box.last + 1, zoom.to)), plot.y(Math.max(box.bottom, zoom.low))];
    return [left, top, Math.max(right - left, 1), Math.max(bottom - top, 1)];
  };
  const inView = boxes.filter((box) => isInView(box, zoom));
  Object.assign(pen, { strokeStyle: paper, textAlign: "left" });
  for (const box of inView) {
    const [left, top, width, height] = rectangle(box);
    pen.fillStyle = fills.get(box.item.data.storage) ?? mark;
    pen.fillRect(left, top, width, height);
    if (width > 3 && height > 3) pen.strokeRect(left, top, width, height);
    if (height > 14 && width > 24 && !hasSlots(box.item) && width > pen.measureText(box.item.data.name).width + 6) {
      pen.fillStyle = "#fff";
      pen.fillText(box.item.data.name, left + 3, top + 8);
    }
  }
  Object.assign(pen, { strokeStyle: mark, lineWidth: 2 });
  inView.filter((box) => box.item === chosen).forEach((box) => pen.strokeRect(...rectangle(box)));
  plot.drawCursor(pen, position);
}

/** The topmost buffer at a point of the map.
 * @type {(scene: Scene, point: {position: number, bytes: number}) => Item | undefined} */
function itemAt({ boxes }, { position, bytes }) {
  const isThere = (/** @type {Box} */ box) => box.first <= position && position < box.last + 1 && box.bottom <= bytes && bytes <= box.bottom + box.height;
  return boxes.findLast(isThere)?.item;
}

/** @type {(id: string, entries: [string, string][]) => void} */
function showLegend(id, entries) {
  const swatch = (/** @type {string} */ name) => element("i", { style: `background: var(--${name})` });
  byId(id).replaceChildren(...entries.flatMap(([name, text]) => [swatch(name), text]));
}
