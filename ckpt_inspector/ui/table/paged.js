// A table that holds only the visible rows in the DOM. paged.py describes the state it shares with the kernel.

const ROW_HEIGHT = 24;
const VISIBLE_ROWS = 11;
const SPARE_ROWS = 6;
const CACHED_PAGES = 100;
const FETCH_DELAY_MS = 30; // dragging the scroll bar passes many pages that nobody reads

function element(tag, className, attributes = {}) {
  const node = document.createElement(tag);
  node.className = className;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

/** The rows of one revision of the listing, fetched by page. */
class Pages {
  constructor(model, view, onArrival) {
    Object.assign(this, { model, view, onArrival, counter: 0 });
  }

  reset(listing) {
    Object.assign(this, { listing, cached: new Map(), asked: new Map() });
  }

  row(position) {
    const { rows, pageRows } = this.listing;
    return rows[position] ?? this.cached.get(Math.floor(position / pageRows))?.[position % pageRows];
  }

  fetch(positions) {
    const { revision, pageRows, count } = this.listing;
    for (const position of positions) {
      const page = Math.floor(position / pageRows);
      if (position >= count || this.row(position) || this.asked.has(page)) continue;
      this.asked.set(page, ++this.counter);
      this.model.send({ kind: "page", view: this.view, counter: this.counter, revision, page });
    }
  }

  receive({ view, counter, page, rows }) {
    if (view !== this.view || this.asked.get(page) !== counter) return; // another view's, or out of date
    this.asked.delete(page);
    this.cached.set(page, rows);
    if (this.cached.size > CACHED_PAGES) this.cached.delete(this.cached.keys().next().value);
    this.onArrival();
  }
}

class Table {
  constructor(model) {
    this.model = model;
    this.view = Math.random().toString(36).slice(2);
    this.pages = new Pages(model, this.view, () => this.draw());
    this.drawn = new Map();
    this.selected = new Set();
    this.anchor = null;
    this.counter = 0;

    this.root = element("div", "ckpt-table", {
      role: "grid",
      tabindex: 0,
      "aria-label": "Tensors",
      "aria-multiselectable": true,
      "data-lm-suppress-shortcuts": true, // or typing here would edit the notebook
    });
    this.root.style.setProperty("--row-height", `${ROW_HEIGHT}px`);
    this.root.style.maxHeight = `${(VISIBLE_ROWS + 1) * ROW_HEIGHT}px`;
    this.head = element("div", "ckpt-table-head", { role: "row", "aria-rowindex": 1 });
    this.body = element("div", "ckpt-table-body", { role: "rowgroup" });
    this.empty = element("div", "ckpt-table-empty");
    this.root.append(this.head, this.body, this.empty);

    this.root.addEventListener("scroll", () => this.draw());
    this.root.addEventListener("keydown", (event) => this.press(event));
    this.body.addEventListener("mousedown", (event) => {
      // Shift-click would otherwise select text here, and a range of cells in the notebook.
      event.preventDefault();
      if (event.shiftKey) event.stopPropagation();
      this.root.focus({ preventScroll: true });
    });
    this.body.addEventListener("click", (event) => {
      const row = event.target.closest("[data-position]");
      if (row) this.pick(Number(row.dataset.position), event.shiftKey, event.ctrlKey || event.metaKey);
    });
  }

  update() {
    const listing = this.model.get("listing");
    const selection = this.model.get("selection");
    if (listing.revision !== this.listing?.revision) this.load(listing);
    if (selection !== this.selection && selection.revision === listing.revision) {
      this.selection = selection;
      this.selected = new Set(selection.positions);
      if (selection.view !== this.view) this.cursor = selection.positions[0];
      if (!this.selected.has(this.anchor)) this.anchor = this.cursor ?? null;
      this.unrevealed = selection.reveal ? selection.positions[0] : undefined;
    }
    // A hidden element cannot scroll, so this waits for the update that follows its being shown.
    if (this.unrevealed !== undefined && this.root.clientHeight) {
      this.reveal(this.unrevealed, true);
      this.unrevealed = undefined;
    }
    this.draw();
  }

  load(listing) {
    const { columns, widths, count, total, rewind } = listing;
    this.listing = listing;
    this.pages.reset(listing);
    this.anchor = null;
    this.drawn.clear();
    this.body.replaceChildren();
    this.body.style.height = `${count * ROW_HEIGHT}px`;
    this.empty.textContent = count ? "" : total ? "No tensor matches the filter." : "No tensors.";
    this.root.setAttribute("aria-rowcount", count + 1);
    const tracks = columns.map((column, index) => {
      const characters = Math.min(Math.max(widths[index], column.length), 20);
      if (column === "shape") return `calc(${characters * 1.15}ch + 8px)`; // the last to be cut short
      return index ? `minmax(4ch, calc(${characters * 0.88}ch + 14px))` : "minmax(25%, 1fr)";
    });
    this.root.style.setProperty("--tracks", tracks.join(" "));
    if (!this.head.children.length) this.head.append(...columns.map((column) => this.header(column)));
    columns.forEach((column, index) => {
      const order = column !== listing.sort ? "none" : listing.descending ? "descending" : "ascending";
      this.head.children[index].setAttribute("aria-sort", order);
    });
    if (rewind) this.root.scrollTop = 0;
  }

  header(column) {
    const cell = element("div", "", { role: "columnheader" });
    const button = element("button", "", { type: "button", title: `Sort by ${column}` });
    button.textContent = column;
    button.addEventListener("click", () => this.model.send({ kind: "sort", column }));
    cell.append(button);
    return cell;
  }

  /** Rows that stay in sight keep their elements, so that a redraw cannot swallow a click. */
  draw() {
    const top = Math.floor(this.root.scrollTop / ROW_HEIGHT);
    const first = Math.max(0, top - SPARE_ROWS);
    const last = Math.min(this.listing.count - 1, top + VISIBLE_ROWS + SPARE_ROWS);
    for (const [position, row] of this.drawn) {
      if (position >= first && position <= last) continue;
      row.remove();
      this.drawn.delete(position);
    }
    for (let position = first; position <= last; position++) {
      const row = this.drawn.get(position) ?? this.addRow(position);
      if (!row.children.length) this.fill(row, this.pages.row(position));
      row.setAttribute("aria-selected", this.selected.has(position));
    }
    const active = this.drawn.get(this.cursor);
    if (active) this.root.setAttribute("aria-activedescendant", active.id);
    else this.root.removeAttribute("aria-activedescendant");
    clearTimeout(this.timer);
    if (first <= last) this.timer = setTimeout(() => this.pages.fetch([first, last]), FETCH_DELAY_MS);
  }

  addRow(position) {
    const row = element("div", "ckpt-table-row", {
      id: `ckpt-${this.view}-${position}`,
      role: "row",
      "aria-rowindex": position + 2,
      "data-position": position,
    });
    row.style.top = `${position * ROW_HEIGHT}px`;
    this.body.insertBefore(row, [...this.body.children].find((other) => other.dataset.position > position) ?? null);
    this.drawn.set(position, row);
    return row;
  }

  fill(row, content) {
    if (!content) return;
    const [cells, stored, nested] = content;
    row.classList.toggle("ckpt-table-absent", !stored);
    row.classList.toggle("ckpt-table-slot", nested);
    for (const text of cells) {
      const cell = element("div", "", { role: "gridcell", title: text });
      cell.appendChild(document.createElement("bdi")).textContent = text;
      row.append(cell);
    }
  }

  pick(position, extend, toggle) {
    let positions = [position];
    if (extend && this.anchor !== null) {
      const direction = Math.sign(this.anchor - position);
      positions = Array.from({ length: Math.abs(this.anchor - position) + 1 }, (_, i) => position + i * direction);
    } else {
      this.anchor = position;
      const others = [...this.selected].filter((other) => other !== position);
      if (toggle) positions = this.selected.has(position) ? others : [position, ...others];
    }
    this.cursor = position;
    this.reveal(position, false);
    const { revision } = this.listing;
    this.model.set("selection", { view: this.view, counter: ++this.counter, revision, positions });
    this.model.save_changes();
  }

  press(event) {
    const { count } = this.listing;
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -VISIBLE_ROWS, PageDown: VISIBLE_ROWS, Home: -count, End: count };
    if (!(event.key in steps) || !count) return;
    event.preventDefault();
    event.stopPropagation();
    this.pick(Math.max(0, Math.min(count - 1, (this.cursor ?? -1) + steps[event.key])), event.shiftKey, false);
  }

  reveal(position, centre) {
    const top = position * ROW_HEIGHT;
    const slack = this.root.clientHeight - 2 * ROW_HEIGHT; // less the header and the row itself
    const nearest = Math.min(top, Math.max(this.root.scrollTop, top - slack));
    if (nearest === this.root.scrollTop) return;
    this.root.scrollTop = centre ? top - Math.floor(VISIBLE_ROWS / 2) * ROW_HEIGHT : nearest;
  }
}

function render({ model, el }) {
  const table = new Table(model);
  const update = () => table.update();
  const receive = (message) => table.pages.receive(message);
  const listeners = Object.entries({ "change:listing": update, "change:selection": update, "msg:custom": receive });
  const resizing = new ResizeObserver(update);
  el.append(table.root);
  update();
  resizing.observe(table.root);
  for (const [event, listener] of listeners) model.on(event, listener);
  return () => {
    for (const [event, listener] of listeners) model.off(event, listener);
    resizing.disconnect();
    clearTimeout(table.timer);
  };
}

export default { render };
