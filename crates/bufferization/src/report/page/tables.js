// Tables that can be sorted and used by keyboard, and the three that the page has.

/** `key` sorts, and is shown unless there is a `show`.
 * @template Row
 * @typedef {{title: string, key: (row: Row) => number | string, show?: (row: Row) => string, isNumber?: boolean}} Column */

/** @template Row */
class Table {
  /** @param {string} id
   * @param {number} sortedBy The column that is sorted at first, downwards.
   * @param {number} page How many rows are shown before the user asks for more.
   * @param {(row: Row) => Item | CopyGroup} subject What a row selects. */
  constructor(id, sortedBy, page, subject) {
    this.table = byId(id);
    this.sortedBy = sortedBy;
    this.descends = true;
    this.page = page;
    this.limit = page;
    this.subject = subject;
    /** @type {Map<Item | CopyGroup, HTMLElement>} */
    this.shown = new Map();
  }

  /** `footer` gives the last rows, from those that are left out.
   * @type {(columns: Column<Row>[], rows: Row[], choose: (subject: Item | CopyGroup) => void, footer?: (hidden: Row[]) => HTMLElement[]) => void} */
  show(columns, rows, choose, footer = () => []) {
    const again = () => this.show(columns, rows, choose, footer);
    const keyed = rows.map((row) => ({ row, key: columns[this.sortedBy].key(row) }));
    keyed.sort((left, right) => (Number(left.key > right.key) - Number(left.key < right.key)) * (this.descends ? -1 : 1));
    const sorted = keyed.map(({ row }) => row);
    const heads = columns.map((column, index) => this.head(column, index, again));
    this.shown.clear();
    const body = sorted.slice(0, this.limit).map((row) => this.row(columns, row, choose));
    const hidden = sorted.slice(this.limit);
    const last = footer(hidden);
    if (hidden.length) {
      const more = link(`Show more of the other ${digits(hidden.length)}`, () => {
        const firstNew = this.limit;
        this.limit += 10 * this.page;
        again();
        this.table.querySelectorAll("tbody > tr")[firstNew].closest("tr")?.focus();
      });
      last.push(element("tr", {}, element("td", { colSpan: columns.length }, more)));
    }
    this.table.replaceChildren(element("thead", {}, element("tr", {}, ...heads)), element("tbody", {}, ...body), element("tfoot", {}, ...last));
  }

  /** @type {(column: Column<Row>, index: number, again: () => void) => HTMLElement} */
  head(column, index, again) {
    const sort = () => {
      this.descends = this.sortedBy === index ? !this.descends : Boolean(column.isNumber);
      this.sortedBy = index;
      again();
      this.table.querySelectorAll("th")[index].querySelector("button")?.focus();
    };
    const head = element("th", { className: column.isNumber ? "number" : "" }, element("button", { type: "button", onclick: sort }, column.title));
    if (index === this.sortedBy) head.setAttribute("aria-sort", this.descends ? "descending" : "ascending");
    return head;
  }

  /** Tab stops at one row, and the arrows go from there.
   * @type {(columns: Column<Row>[], row: Row, choose: (subject: Item | CopyGroup) => void) => HTMLElement} */
  row(columns, row, choose) {
    const cells = columns.map((column) => element("td", { className: column.isNumber ? "number" : "" }, column.show?.(row) ?? String(column.key(row))));
    const line = element("tr", { tabIndex: this.shown.size ? -1 : 0, onclick: () => choose(this.subject(row)) }, ...cells);
    line.onkeydown = (event) => {
      const next = event.key === "ArrowDown" ? line.nextElementSibling : event.key === "ArrowUp" ? line.previousElementSibling : null;
      const target = event.key === "Enter" || event.key === " " ? line : next;
      if (!(target instanceof HTMLElement)) return;
      event.preventDefault();
      target.focus();
      target.click();
    };
    this.shown.set(this.subject(row), line);
    return line;
  }

  /** @type {(chosen: ?(Item | CopyGroup)) => void} */
  mark(chosen) {
    this.shown.forEach((line, subject) => line.classList.toggle("chosen", subject === chosen));
  }
}

/** @typedef {{item: Item, amount: Amount}} AliveRow */

/** @type {Table<AliveRow>} */
const aliveTable = new Table("alive", 4, 12, (row) => row.item);
/** @type {Table<Item>} */
const bufferTable = new Table("buffers", 3, 25, (item) => item);
/** @type {Table<CopyGroup>} */
const copyTable = new Table("copies", 4, 25, (group) => group);

/** What cannot be sized may be the largest.
 * @type {(amount: Amount) => number} */
const rank = (amount) => (amount.open ? Number.MAX_VALUE : amount.known);

/** @type {(item: Item) => string} */
function writerText({ data }) {
  if (data.callee) return `call of @${data.callee}, ${lineText(data.location)}`;
  // A fill only prepares a buffer for the op that the user thinks of.
  const own = data.writers.find((writer) => writer.location?.line === data.location?.line) ?? data.writers[0];
  return own ? opText(own) : lineText(data.location);
}

/** @type {(scene: Scene, choose: (subject: Item | CopyGroup) => void) => void} */
function showAlive({ figures, position }, choose) {
  const rows = figures.aliveAt(position);
  const isGreatest = figures.peaks.length > 0 && figures.needed[indexAt(figures.needed, position)].known === figures.peaks[0].known;
  byId("moment").textContent = `Alive at ${opText(figures.momentAt(position))}${isGreatest ? ", where most is needed" : ""}`;
  /** @type {Column<AliveRow>[]} */
  const columns = [
    { title: "Value", key: ({ item }) => (hasSlots(item) ? `idle in the ${item.data.storage}` : item.data.name) },
    { title: "Shape", key: ({ item }) => (hasSlots(item) ? "" : shapeText(item.data.type)) },
    { title: "Written by", key: ({ item }) => (hasSlots(item) ? "" : writerText(item)) },
    { title: "Size", key: (row) => rank(row.amount), show: (row) => amountText(row.amount), isNumber: true },
    { title: "Bytes", key: (row) => (hasSlots(row.item) ? -1 : rank(row.amount)), show: (row) => amountText(row.amount, digits), isNumber: true },
  ];
  /** @type {(title: string, some: AliveRow[], className: string) => HTMLElement} */
  const sumRow = (title, some, className) => {
    const amount = some.map((row) => row.amount).reduce(plus, NOTHING);
    const cells = [size, digits].map((spell) => element("td", { className: "number" }, amountText(amount, spell)));
    return element("tr", { className }, element("td", { colSpan: 3 }, title), ...cells);
  };
  aliveTable.show(columns, rows, choose, (hidden) => [
    ...(hidden.length ? [sumRow(counted(hidden.length, "other"), hidden, "others")] : []),
    sumRow("Total", rows, "total"),
  ]);
}

/** @type {(scene: Scene, isZoomed: boolean, choose: (subject: Item | CopyGroup) => void) => void} */
function showBuffers({ figures, boxes, zoom }, isZoomed, choose) {
  const words = /** @type {HTMLInputElement} */ (byId("search")).value.toLowerCase().split(/\s+/).filter(Boolean);
  const isFound = (/** @type {Item} */ item) => {
    const text = [item.data.name, item.data.type, STORAGE[item.data.storage], writerText(item), ...item.data.writers.map(opText)].join(" ").toLowerCase();
    return words.every((word) => text.includes(word));
  };
  const inView = isZoomed ? [...new Set(boxes.filter((box) => isInView(box, zoom)).map((box) => box.item))] : figures.items;
  const rows = words.length ? inView.filter(isFound) : inView;
  const some = rows.length === figures.items.length ? "" : `${digits(rows.length)} of `;
  byId("buffers-title").textContent = `${some}${counted(figures.items.length, "buffer")}${isZoomed ? ", in view" : ""}`;
  /** @type {Column<Item>[]} */
  const columns = [
    { title: "Value", key: (item) => item.data.name },
    { title: "Shape", key: (item) => shapeText(item.data.type) },
    { title: "Written by", key: (item) => item.data.location?.line ?? 0, show: writerText },
    { title: "Size", key: (item) => rank(item.amount), show: (item) => amountText(item.amount), isNumber: true },
    { title: "Offset", key: (item) => item.offset ?? -1, show: (item) => (item.offset === null ? STORAGE[item.data.storage] : digits(item.offset)), isNumber: true },
    { title: "Lifetime", key: (item) => item.data.lifetime[0], show: (item) => lifetimeText(figures, item), isNumber: true },
  ];
  bufferTable.show(columns, rows, choose);
}

/** @type {(scene: Scene, choose: (subject: Item | CopyGroup) => void) => void} */
function showCopies({ figures }, choose) {
  const { groups, data } = figures;
  byId("copies-title").textContent = groups.length ? `${counted(data.copies.length, "copy", "copies")}, from ${counted(groups.length, "cause")}` : "No copies";
  byId("copies").hidden = !groups.length;
  /** @type {Column<CopyGroup>[]} */
  const columns = [
    { title: "Value", key: (group) => group.copies[0].name },
    { title: "Because", key: (group) => group.copies[0].message },
    { title: "First line", key: (group) => group.copies[0].location?.line ?? 0, isNumber: true },
    { title: "Copies", key: (group) => group.copies.length, isNumber: true },
    { title: "Total", key: (group) => rank(group.amount), show: (group) => amountText(group.amount), isNumber: true },
  ];
  copyTable.show(columns, groups, choose);
}
