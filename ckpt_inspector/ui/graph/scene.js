// Reads what canvas.py has packed.

function integers(bytes) {
  // Copied, since a buffer from the kernel need not be aligned.
  return new Int32Array(bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength));
}

function unpack(packed) {
  const texts = packed.texts.split("\n");
  const [cardTable, rowTable, routeTable] = [packed.cards, packed.rows, packed.routes].map(integers);
  const cards = [];
  for (let at = 0, rowAt = 0; at < cardTable.length; at += 9) {
    const [x, y, width, height, style, title, subtitle, settings, rowCount] = cardTable.subarray(at, at + 9);
    const rows = [];
    for (; rows.length < rowCount; rowAt += 4) {
      const [isTensor, label, note, rowStyle] = rowTable.subarray(rowAt, rowAt + 4);
      rows.push({ isTensor, label: texts[label], note: texts[note], style: texts[rowStyle] });
    }
    const words = { style: texts[style], title: texts[title], subtitle: texts[subtitle], settings: texts[settings] };
    cards.push({ index: cards.length, x, y, width, height, rows, sources: [], targets: [], ...words });
  }
  const routes = [];
  for (let at = 0; at < routeTable.length; ) {
    const [source, target, count] = routeTable.subarray(at, at + 3);
    const points = routeTable.subarray(at + 3, (at += 3 + 2 * count));
    const xs = points.filter((_, i) => i % 2 === 0);
    const [x, y] = [Math.min(...xs), points[1]];
    routes.push({ source, target, points, x, y, width: Math.max(...xs) - x, height: points.at(-1) - y });
    cards[source].targets.push(cards[target]);
    cards[target].sources.push(cards[source]);
  }
  return { ...packed, cards, routes };
}

const SEVERITIES = ["error", "warning", "info"];
const TINTS = ["origin", "faulty", "doubtful", "sound"];

function unpackMarks({ scene, ...tables }) {
  const [badgeTable, tintTable, changed, chosen, traced] = ["badges", "tints", "changed", "chosen", "traced"].map(
    (name) => tables[name] && integers(tables[name]),
  );
  const badges = new Map();
  for (let at = 0; at < badgeTable?.length; at += 3) {
    badges.set(badgeTable[at], { severity: SEVERITIES[badgeTable[at + 1]], count: badgeTable[at + 2] });
  }
  const tints = new Map();
  for (let at = 0; at < tintTable?.length; at += 2) tints.set(tintTable[at], TINTS[tintTable[at + 1]]);
  const tintOf = (card) => (tints.size ? `tint-${tints.get(card) ?? "none"}` : "");
  const lit = traced && new Set(traced);
  const dims = (card) => !!lit && !lit.has(card);
  return { scene, badges, tints, tintOf, changed: new Set(changed), chosen: new Set(chosen), dims };
}

const NO_SHAPE_LABELS = { labels: [], failed: new Set() };
const NO_MARKS = unpackMarks({});
