// The rows that the browser holds. paged.py sends this as one module with paged.js.

const CACHED_PAGES = 100;

/** The rows of one edition of the listing: those that came with it, and pages fetched later. */
class Pages {
  constructor(model, view, onArrival) {
    Object.assign(this, { model, view, onArrival, counter: 0 });
  }

  reset(listing) {
    Object.assign(this, { listing, cached: new Map(), asked: new Map() });
  }

  row(position) {
    const { rows, start, pageRows } = this.listing;
    return rows[position - start] ?? this.cached.get(Math.floor(position / pageRows))?.[position % pageRows];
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

function toRuns(positions) {
  const runs = [];
  for (const position of Int32Array.from(positions).sort()) {
    if (runs.at(-1)?.[1] === position) runs.at(-1)[1]++;
    else runs.push([position, position + 1]);
  }
  return runs;
}

function fromRuns(runs) {
  const positions = new Set();
  for (const [start, stop] of runs) for (let position = start; position < stop; position++) positions.add(position);
  return positions;
}
