// A table that holds only the visible rows in the DOM. paged.py describes the state it shares with the kernel.

const ROW_HEIGHT = 22;
const INDENT = 12;
const SPARE_ROWS = 6;
const FETCH_DELAY_MS = 30; // dragging the scroll bar passes many pages that nobody reads

function element(tag, className, attributes = {}) {
  const node = document.createElement(tag);
  node.className = className;
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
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
    });
    this.root.style.setProperty("--row-height", `${ROW_HEIGHT}px`);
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
      if (!row) return;
      const [position, toggle] = [Number(row.dataset.position), event.ctrlKey || event.metaKey];
      if (row.hasAttribute("aria-expanded") && !event.shiftKey && !toggle) this.fold(position);
      else this.pick(position, event.shiftKey, toggle);
    });
  }

  get visibleRows() {
    return Math.max(1, Math.floor(this.root.clientHeight / ROW_HEIGHT) - 1); // less the header
  }

  update() {
    const listing = this.model.get("listing");
    const selection = this.model.get("selection");
    if (!listing.revision) return; // the view can be drawn before the first rows have come
    if (listing.revision !== this.listing?.revision) this.load(listing);
    this.fit();
    if (listing.edition !== this.pages.listing?.edition) this.pages.reset(listing);
    if (selection !== this.selection && selection.revision === listing.revision) {
      this.selection = selection;
      this.selected = fromRuns(selection.runs);
      if (selection.view !== this.view) this.cursor = this.folding ?? selection.first ?? undefined;
      this.folding = undefined;
      if (!this.selected.has(this.anchor)) this.anchor = this.cursor ?? null;
      this.unrevealed = selection.reveal ? (selection.first ?? undefined) : undefined;
    }
    // A hidden element cannot scroll, so this waits for the update that follows its being shown.
    if (this.unrevealed !== undefined && this.root.clientHeight) {
      this.reveal(this.unrevealed, true);
      this.unrevealed = undefined;
    }
    this.draw();
  }

  load(listing) {
    const { columns, hints, count, total, rewind } = listing;
    this.listing = listing;
    this.anchor = null;
    this.drawn.clear();
    this.body.replaceChildren();
    this.body.style.height = `${count * ROW_HEIGHT}px`;
    this.empty.textContent = count ? "" : total ? "No tensor matches the filter." : "No tensors.";
    this.root.setAttribute("aria-rowcount", count + 1);
    this.root.setAttribute("role", listing.grouped ? "treegrid" : "grid");
    this.root.classList.toggle("ckpt-table-values", listing.statistics);
    if (this.head.textContent !== columns.join("")) this.head.replaceChildren(...columns.map((c, i) => this.header(c, hints[i])));
    columns.forEach((column, index) => {
      const order = column !== listing.sort ? "none" : listing.descending ? "descending" : "ascending";
      this.head.children[index].setAttribute("aria-sort", order);
    });
    if (rewind) this.root.scrollTop = 0;
  }

  fit() {
    this.isHidden = !this.root.clientWidth;
    this.fitted = fitColumns(this.root, this.listing);
    this.root.style.setProperty("--tracks", this.fitted.widths.map((width) => `${width}px`).join(" "));
    this.root.style.fontSize = `${this.fitted.size}px`;
    this.head.style.width = this.body.style.width = `${this.fitted.total}px`;
  }

  header(column, hint) {
    const cell = element("div", "", { role: "columnheader" });
    const button = element("button", "", { type: "button", title: hint });
    button.textContent = column;
    button.addEventListener("click", () => this.model.send({ kind: "sort", column }));
    cell.append(button);
    return cell;
  }

  /** Rows that stay in sight keep their elements, so that a redraw cannot swallow a click. */
  draw() {
    const top = Math.floor(this.root.scrollTop / ROW_HEIGHT);
    const first = Math.max(0, top - SPARE_ROWS);
    const last = Math.min(this.listing.count - 1, top + this.visibleRows + SPARE_ROWS);
    for (const [position, row] of this.drawn) {
      if (position >= first && position <= last) continue;
      row.remove();
      this.drawn.delete(position);
    }
    for (let position = first; position <= last; position++) {
      const row = this.drawn.get(position) ?? this.addRow(position);
      this.fill(row, this.pages.row(position));
      row.classList.toggle("ckpt-table-cursor", position === this.cursor);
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

  /** Cells keep their elements too, and their old text until the new has come. */
  fill(row, content) {
    if (!content || (content === row.content && this.fitted === row.fitted)) return;
    row.fitted = this.fitted;
    const [cells, marks, depth] = (row.content = content);
    const words = marks.split(" ").filter(Boolean);
    row.className = ["row", ...words].map((word) => `ckpt-table-${word}`).join(" ");
    row.style.setProperty("--depth", depth);
    if (this.listing.grouped) row.setAttribute("aria-level", depth + 1);
    if (marks.includes("folded")) row.setAttribute("aria-expanded", words.includes("unfolded"));
    cells.forEach((text, index) => {
      const cell = row.children[index] ?? row.appendChild(element("div", "", { role: "gridcell" }));
      const label = cell.firstChild ?? cell.appendChild(document.createElement("bdi"));
      const shown = index || marks.includes("folded") ? text : this.nameToShow(text, words, depth);
      if (label.textContent !== shown) label.textContent = shown;
      cell.ariaLabel = shown === text ? null : text;
      cell.title = !index && words.includes("flawed") ? `${text} holds NaN or infinity` : text;
      if (!index && words.includes("inferred")) cell.title += ". Its parameter is inferred: the file does not name it.";
    });
  }

  nameToShow(name, marks, depth) {
    if (this.isHidden) return name;
    const { widths, font, isTight } = this.fitted;
    const extras = marks.filter((mark) => ["slot", "inferred", "flawed"].includes(mark)).length * NAME_EXTRAS;
    const room = widths[0] - PADDING - depth * INDENT - extras;
    // Where some names must lose their common start, all do, so that they stay in line.
    return isTight || textWidth(name, font) > room ? fitName(name, room, font, this.listing.commonStart) : name;
  }

  fold(position) {
    this.cursor = this.folding = position;
    this.model.send({ kind: "fold", revision: this.listing.revision, position });
  }

  pick(position, extend, toggle) {
    let positions = [position];
    if (extend && this.anchor !== null) {
      positions = fromRuns([[Math.min(this.anchor, position), Math.max(this.anchor, position) + 1]]);
    } else {
      this.anchor = position;
      const others = [...this.selected].filter((other) => other !== position);
      if (toggle) positions = this.selected.has(position) ? others : [position, ...others];
    }
    this.cursor = position;
    this.reveal(position, false);
    this.announce(toRuns(positions));
  }

  announce(runs) {
    const { revision } = this.listing;
    this.model.set("selection", { view: this.view, counter: ++this.counter, revision, runs, first: this.cursor });
    this.model.save_changes();
  }

  press(event) {
    const { count } = this.listing;
    if (!count) return;
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -this.visibleRows, PageDown: this.visibleRows, Home: -count, End: count };
    const expanded = event.target === this.root && this.drawn.get(this.cursor)?.getAttribute("aria-expanded");
    const isCommand = event.ctrlKey || event.metaKey || event.altKey;
    if (event.key in steps && !isCommand) {
      this.move(Math.max(0, Math.min(count - 1, (this.cursor ?? -1) + steps[event.key])), event.shiftKey);
    } else if (event.key === "a" && (event.ctrlKey || event.metaKey)) {
      this.announce([[0, count]]);
    } else if (isCommand || (event.shiftKey && event.key === "Enter")) {
      return; // the notebook's own, such as Ctrl+S
    } else if (expanded && ["Enter", expanded === "true" ? "ArrowLeft" : "ArrowRight"].includes(event.key)) {
      this.fold(this.cursor);
    } else if (event.key === " " && event.target === this.root && this.cursor !== undefined) {
      this.pick(this.cursor, false, true);
    } else {
      return;
    }
    event.preventDefault();
    event.stopPropagation();
  }

  /** Passing over a scope does not select all that is in it. */
  move(position, extend) {
    if (extend || !this.pages.row(position)?.[1].includes("folded")) return this.pick(position, extend, false);
    this.cursor = position;
    this.reveal(position, false);
    this.draw();
  }

  reveal(position, centre) {
    const top = position * ROW_HEIGHT;
    const slack = this.root.clientHeight - 2 * ROW_HEIGHT; // less the header and the row itself
    const nearest = Math.min(top, Math.max(this.root.scrollTop, top - slack));
    if (nearest === this.root.scrollTop) return;
    this.root.scrollTop = centre ? top - Math.floor(this.visibleRows / 2) * ROW_HEIGHT : nearest;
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

/** Once for the model, so that two views of one table do not save a file twice. */
function initialize({ model }) {
  model.on("msg:custom", ({ kind, name }, buffers) => {
    if (kind !== "download") return;
    const url = URL.createObjectURL(new Blob(buffers, { type: "text/csv" }));
    element("a", "", { href: url, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(url), 60_000);
  });
}

const view = { initialize, render };
