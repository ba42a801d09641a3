// The sums of a function for some values of its dynamic sizes. `figures.rs` computes the same for the JSON.

/** @typedef {{file: string, line: number, column: number, origin: ?string, text?: string}} Place */
/** @typedef {{position: number, op: string, location: ?Place, reads: boolean, callee: ?string}} Moment */
/** @typedef {{name: string, storage: string, type: ?string, bytes: ?number, known_bytes: number, instances: ?number,
 *   lifetime: number[], arena: ?number, arena_offset: ?number, location: ?Place, expression: ?string,
 *   memory_space: ?string, held: [number, number, ?number][], writers: {op: string, location: ?Place}[],
 *   callee: ?string, formula: ?number, offset_formula: ?number}} BufferData */
/** @typedef {{name: string, type: string, bytes: ?number, trips: ?number, conditional: boolean, position: number,
 *   cause: string, message: string, location: ?Place, root: ?Place, formula: ?number, fixes: {message: string}[],
 *   locations: {role: string, message: string, location: ?Place}[]}} CopyData */
/** @typedef {{message: string, peak_bytes_before: number, peak_bytes_after: number, example_size: ?number}} Advice */
/** @typedef {{name: ?string, public: boolean, location: ?Place, positions: number, known_peak_bytes: number,
 *   dimensions: {name: string, ordinal: number}[], spaces: {name: ?string}[], peak_fixes: Advice[], buffers: BufferData[],
 *   copies: CopyData[], moments: Moment[], formulas: [string, ...number[]][], copied_in_calls: ?number}} FunctionData */
/** @typedef {{model: ?string, passes: string, sizes: number[], ops_on_tensors: number, example_size: number,
 *   functions: FunctionData[], lines: Record<string, Record<number, string>>}} ReportData */

/** Bytes, of which some may be unknown.
 * @typedef {{known: number, open: boolean}} Amount */
/** A buffer with its size and its offset for the chosen sizes.
 * @typedef {{data: BufferData, index: number, amount: Amount, offset: ?number}} Item */
/** The sum from a position on.
 * @typedef {{position: number, known: number, open: boolean}} Step */
/** Copies with one cause.
 * @typedef {{copies: CopyData[], amount: Amount}} CopyGroup */

/** @type {Record<string, (...operands: number[]) => ?number>} */
const OPERATORS = {
  natural: (value) => (value >= 0 ? value : null),
  if: (condition, then, otherwise) => (condition ? then : otherwise),
  "+": (left, right) => left + right,
  "-": (left, right) => left - right,
  "*": (left, right) => left * right,
  floordiv: (left, right) => (right > 0 ? Math.floor(left / right) : null),
  ceildiv: (left, right) => (right > 0 ? Math.ceil(left / right) : null),
  mod: (left, right) => (right > 0 ? left - right * Math.floor(left / right) : null),
  min: Math.min,
  max: Math.max,
  "==": (left, right) => Number(left === right),
  "!=": (left, right) => Number(left !== right),
  "<": (left, right) => Number(left < right),
  "<=": (left, right) => Number(left <= right),
  ">": (left, right) => Number(left > right),
  ">=": (left, right) => Number(left >= right),
};

/** The value of each formula, or null where it has none.
 * @type {(formulas: FunctionData["formulas"], inputs: (?number)[]) => (?number)[]} */
function evaluate(formulas, inputs) {
  /** @type {(?number)[]} */
  const values = [];
  for (const [kind, ...rest] of formulas) {
    if (kind === "number") {
      values.push(rest[0]);
    } else if (kind === "input") {
      values.push(inputs[rest[0]]);
    } else {
      const operands = rest.map((index) => values[index]).filter((operand) => operand !== null);
      const value = kind !== "unknown" && operands.length === rest.length ? OPERATORS[kind](...operands) : null;
      values.push(Number.isSafeInteger(value) ? value : null);
    }
  }
  return values;
}

/** @type {Amount} */
const NOTHING = { known: 0, open: false };

/** @type {(left: Amount, right: Amount) => Amount} */
const plus = (left, right) => ({ known: left.known + right.known, open: left.open || right.open });

/** What is repeated an unknown number of times counts once among the known bytes.
 * @type {(amount: Amount, count: ?number) => Amount} */
function times(amount, count) {
  if (count === 0 || (amount.known === 0 && !amount.open)) return NOTHING;
  return count === null ? { known: amount.known, open: true } : { known: amount.known * count, open: amount.open };
}

/** @type {(item: Item) => boolean} */
const hasSlots = (item) => item.data.storage === "arena" || item.data.storage === "workspace";

/** @type {(item: Item) => boolean} */
const isSlot = (item) => item.data.storage === "slot";

/** What a buffer holds at a position.
 * @type {(item: Item, position: number) => Amount} */
function heldAt(item, position) {
  const holds = item.data.held.filter(([first, last]) => first <= position && position <= last);
  return holds.map(([, , count]) => times(item.amount, count)).reduce(plus, NOTHING);
}

/** The sum of some buffers, wherever it changes.
 * @type {(items: Item[], length: number) => Step[]} */
function sumOf(items, length) {
  const changes = new Map([[0, { known: 0, open: 0 }]]);
  /** @type {(position: number, amount: Amount, sign: number) => void} */
  const add = (position, amount, sign) => {
    const change = changes.get(position) ?? { known: 0, open: 0 };
    changes.set(position, { known: change.known + sign * amount.known, open: change.open + sign * Number(amount.open) });
  };
  for (const item of items) {
    for (const [first, last, count] of item.data.held) {
      add(first, times(item.amount, count), 1);
      add(last + 1, times(item.amount, count), -1);
    }
  }
  /** @type {Step[]} */
  const steps = [];
  let [known, open] = [0, 0];
  for (const [position, change] of [...changes].sort(([left], [right]) => left - right)) {
    known += change.known;
    open += change.open;
    const last = steps.at(-1);
    const isNew = !last || (position < length && (last.known !== known || last.open !== open > 0));
    if (isNew) steps.push({ position, known, open: open > 0 });
  }
  return steps;
}

/** The index of the last entry that is not after `position`, or 0.
 * @type {(entries: {position: number}[], position: number) => number} */
function indexAt(entries, position) {
  let [low, high] = [0, entries.length];
  while (high - low > 1) {
    const middle = (low + high) >> 1;
    [low, high] = entries[middle].position <= position ? [middle, high] : [low, middle];
  }
  return low;
}

/** @type {(steps: Step[]) => Amount} */
const highest = (steps) => ({ known: steps.reduce((most, step) => Math.max(most, step.known), 0), open: steps.some((step) => step.open) });

/** A moment counts as one of greatest need from this share of the most on. */
const NEAR_THE_MOST = 0.98;

/** A function in one memory space, or in all. */
class Figures {
  /** @param {FunctionData} data
   * @param {(?number)[]} inputs The value of each of its dimensions.
   * @param {?string | undefined} space Undefined for all. */
  constructor(data, inputs, space) {
    this.data = data;
    this.values = evaluate(data.formulas, inputs);
    /** @type {Item[]} */
    this.all = data.buffers.map((buffer, index) => ({
      data: buffer,
      index,
      amount: this.amount(buffer.formula, buffer.bytes, buffer.known_bytes),
      offset: buffer.offset_formula === null ? buffer.arena_offset : this.values[buffer.offset_formula],
    }));
    this.items = this.all.filter((item) => space === undefined || item.data.memory_space === space);
    this.held = sumOf(this.items.filter((item) => !isSlot(item)), data.positions);
    this.needed = sumOf(this.items.filter((item) => !hasSlots(item)), data.positions);
    this.peaks = this.findPeaks();
    this.groups = this.groupCopies();
  }

  /** @type {(formula: ?number, bytes: ?number, known: number) => Amount} */
  amount(formula, bytes, known) {
    if (formula === null) return { known, open: bytes === null };
    const value = this.values[formula];
    // `known` is for the sizes of the command line, which may have been changed since.
    return value === null ? { known: 0, open: true } : { known: Math.max(value, 0), open: false };
  }

  /** The moments of greatest need, the greatest first. Each is the first op at work in a stretch near the most.
   * @returns {{position: number, known: number}[]} */
  findPeaks() {
    const { needed, data } = this;
    const most = highest(needed).known;
    /** @type {number[]} */
    const tops = [];
    needed.forEach((step, index) => {
      if (step.known === 0 || step.known < NEAR_THE_MOST * most) return;
      const continues = index > 0 && needed[index - 1].known >= NEAR_THE_MOST * most;
      if (!continues) tops.push(index);
      else if (step.known > needed[tops[tops.length - 1]].known) tops[tops.length - 1] = index;
    });
    const peaks = tops.map((index) => {
      const [start, end] = [needed[index].position, needed[index + 1]?.position ?? Infinity];
      const near = data.moments.slice(indexAt(data.moments, start), indexAt(data.moments, end) + 1);
      const during = near.filter((moment) => start <= moment.position && moment.position < end);
      const moment = during.find((it) => it.reads) ?? during[0];
      return { position: moment?.position ?? start, known: needed[index].known };
    });
    return peaks.sort((left, right) => right.known - left.known);
  }

  /** @returns {CopyGroup[]} */
  groupCopies() {
    /** @type {Map<string, CopyGroup>} */
    const groups = new Map();
    for (const copy of this.data.copies) {
      const key = JSON.stringify([copy.cause, copy.message, copy.root?.file, copy.root?.line, copy.root?.column]);
      const group = groups.get(key) ?? { copies: [], amount: NOTHING };
      group.copies.push(copy);
      group.amount = plus(group.amount, times(this.amount(copy.formula, copy.bytes, copy.bytes ?? 0), copy.trips));
      groups.set(key, group);
    }
    return [...groups.values()];
  }

  /** @returns {Amount} */
  copied() {
    const inCalls = { known: this.data.copied_in_calls ?? 0, open: this.data.copied_in_calls === null };
    return this.groups.map((group) => group.amount).reduce(plus, inCalls);
  }

  /** What is held at a position, as rows that add up: each buffer that is in use, and the rest of each arena.
   * @type {(position: number) => {item: Item, amount: Amount}[]} */
  aliveAt(position) {
    const rows = this.items.map((item) => ({ item, amount: heldAt(item, position) })).filter((row) => row.amount.known || row.amount.open);
    const arenas = new Map(rows.filter((row) => hasSlots(row.item)).map((row) => [row.item.index, row]));
    for (const { item, amount } of rows.filter((row) => isSlot(row.item))) {
      const arena = arenas.get(item.data.arena ?? -1);
      if (arena) arena.amount = { known: Math.max(arena.amount.known - amount.known, 0), open: arena.amount.open || amount.open };
    }
    return rows.filter((row) => row.amount.known || row.amount.open);
  }

  /** The op at work at a position, or else the last one before it.
   * @type {(position: number) => Moment | undefined} */
  momentAt(position) {
    return this.data.moments[indexAt(this.data.moments, position)];
  }
}
