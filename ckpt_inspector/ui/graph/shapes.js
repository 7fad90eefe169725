// Turns the part of a scene that a camera sees into SVG elements.

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children); // a string becomes text, never markup
  return element;
}

// svg.py draws the same shapes.
function cardShape(card, { padding, header, row: rowHeight }, pickedRows) {
  const { width, height } = card;
  if (!card.subtitle && !card.rows.length && !card.settings) {
    return [
      shape("rect", { class: "body", width, height, rx: height / 2 }),
      shape("text", { class: "title", x: width / 2, y: height / 2 + 4, "text-anchor": "middle" }, card.title),
    ];
  }
  const rows = card.rows.map((row, i) =>
    shape(
      "g",
      {
        class: `${row.style}${pickedRows.some(([at, picked]) => at === card.index && picked === i) ? " picked" : ""}`,
        transform: `translate(0 ${header + i * rowHeight})`,
      },
      shape("rect", { x: 3, width: width - 6, height: rowHeight, rx: 3 }),
      shape("text", { x: padding, y: 12 }, row.label),
      shape("text", { class: "note", x: width - padding, y: 12, "text-anchor": "end" }, row.note),
    ),
  );
  return [
    shape("rect", { class: "body", width, height, rx: 6 }),
    shape("text", { class: "title", x: padding, y: 17 }, card.title),
    shape("text", { class: "subtitle", x: padding, y: 30 }, card.subtitle),
    ...(card.settings ? [shape("text", { class: "settings", x: width - padding, y: 17, "text-anchor": "end" }, card.settings)] : []),
    ...rows,
  ];
}

function routePath({ points }, toX, toY, arrowSize) {
  let [x, y] = [toX(points[0]), toY(points[1])];
  let path = `M${x} ${y}`;
  for (let at = 2; at < points.length; at += 2) {
    const nextX = toX(points[at]);
    const nextY = toY(points[at + 1]) - (at === points.length - 2 ? arrowSize : 0);
    path += `C${x} ${(y + nextY) / 2} ${nextX} ${(y + nextY) / 2} ${nextX} ${nextY}`;
    [x, y] = [nextX, nextY];
  }
  return { path, head: `M${x - arrowSize / 2} ${y}h${arrowSize}l${-arrowSize / 2} ${arrowSize}z` };
}

// Beside the place where a card's arrows leave it.
function edgeLabel(card, text) {
  return shape("text", { class: "edge-shape", x: card.width / 2 + 6, y: card.height + 12 }, text);
}

const SIGNS = { error: "×", warning: "!", info: "i" };

function markShapes({ index, width }, { badges, tints, changed, chosen }) {
  const centred = (x, y, text) => shape("text", { x, y, "text-anchor": "middle" }, text);
  const shapes = [];
  const tag = [
    ["chosen", "output", chosen.has(index)],
    ["tint-origin", "first", tints.get(index) === "origin"],
    ["changed", "changed", changed.has(index)],
  ].find(([, , holds]) => holds);
  if (tag) {
    const [style, text] = tag;
    const plate = shape("rect", { width: 52, height: 13, rx: 6.5 });
    shapes.push(shape("g", { class: `tag ${style}`, transform: "translate(-6 -8)" }, plate, centred(26, 10, text)));
  }
  if (badges.has(index)) {
    const { severity, count } = badges.get(index);
    const place = { class: `badge ${severity}`, transform: `translate(${width - 2} 1)` };
    const text = count > 9 ? "9+" : count > 1 ? count : SIGNS[severity];
    shapes.push(shape("g", place, shape("circle", { r: 8 }), centred(0, 4, text)));
  }
  return shapes;
}

function focusRing({ width, height }) {
  return shape("rect", { class: "ring", x: -4, y: -4, width: width + 8, height: height + 8, rx: 10 });
}

function sceneShapes(scene, camera, selection, notes) {
  return (camera.scale < TEXT_SCALE ? overviewShapes : detailedShapes)(scene, camera, selection, notes);
}

function detailedShapes(scene, camera, selection, { shapeLabels: { labels, failed }, marks }) {
  const { toX, toY, scale } = camera;
  const selected = new Set(selection.cards);
  const routes = scene.routes.filter((route) => camera.sees(route));
  const touchesSelection = (route) => selected.has(route.source) || selected.has(route.target);
  const arrows = (some, classes) => {
    const parts = some.map((route) => routePath(route, toX, toY, 6 * scale));
    return shape(
      "g",
      { class: classes },
      shape("path", { class: "line", d: parts.map((part) => part.path).join("") }),
      shape("path", { class: "head", d: parts.map((part) => part.head).join("") }),
    );
  };
  const flag = (set, card, name) => (set.has(card.index) ? ` ${name}` : "");
  const state = (card) =>
    `${flag(selected, card, "selected")}${flag(failed, card, "failed")}${marks.dims(card.index) ? " dimmed" : ""}`;
  const isDimmed = (route) => marks.dims(route.source) || marks.dims(route.target);
  const lit = routes.filter((route) => !isDimmed(route));
  const cards = scene.cards
    .filter((card) => camera.sees(card))
    .map((card) =>
      shape(
        "g",
        {
          class: `card ${[card.style, marks.tintOf(card.index)].join(" ").trim()}${state(card)}${card.index === selection.focus ? " focused" : ""}`,
          transform: `translate(${toX(card.x)} ${toY(card.y)}) scale(${scale})`,
        },
        ...(card.index === selection.focus ? [focusRing(card)] : []),
        ...cardShape(card, scene.metrics, selection.rows ?? []),
        ...(labels[card.index] ? [edgeLabel(card, labels[card.index])] : []),
        ...markShapes(card, marks),
      ),
    );
  return [
    arrows(routes.filter(isDimmed), "arrows dimmed"),
    arrows(lit, "arrows"),
    arrows(lit.filter(touchesSelection), "arrows selected"),
    ...cards,
  ];
}

// More marks of one kind than this would hide the graph if each were enlarged.
const FEW_MARKS = 12;

// The cards that stand out even from afar, by style, the most urgent last. An info finding is no reason to.
function markedCards({ badges, tints, changed }) {
  const having = (severity) => [...badges.keys()].filter((card) => badges.get(card).severity === severity);
  const origins = [...tints.keys()].filter((card) => tints.get(card) === "origin");
  const findings = ["warning", "error"].map((severity) => [severity, having(severity)]);
  return [["changed", [...changed]], ...findings, ["tint-origin", origins]];
}

// One path for each colour, in whole pixels, so that thousands of cards on the same pixels are drawn once.
function overviewShapes(scene, camera, selection, { shapeLabels: { failed }, marks }) {
  const toX = (x) => Math.round(camera.toX(x));
  const toY = (y) => Math.round(camera.toY(y));
  const block = (card, least) => {
    const [width, height] = [card.width, card.height].map((size) => Math.max(Math.round(size * camera.scale), least));
    return `M${toX(card.x + card.width / 2) - width / 2} ${toY(card.y)}h${width}v${height}h${-width}z`;
  };
  const lines = new Set();
  for (const route of scene.routes) {
    if (route.height * camera.scale >= 1 && camera.sees(route)) lines.add(routePath(route, toX, toY, 0).path);
  }
  const blocks = new Map();
  for (const card of scene.cards) {
    if (!camera.sees(card)) continue;
    const style = marks.dims(card.index) ? "dimmed" : marks.tintOf(card.index) || card.style;
    if (!blocks.has(style)) blocks.set(style, new Set());
    blocks.get(style).add(block(card, 2));
  }
  for (const [style, numbers] of [...markedCards(marks), ["selected", selection.cards ?? []], ["failed", [...failed]]]) {
    const least = numbers.length > FEW_MARKS ? 2 : 8;
    blocks.set(style, new Set(numbers.filter((n) => n in scene.cards).map((n) => block(scene.cards[n], least))));
  }
  return [
    shape("g", { class: "arrows" }, shape("path", { class: "line", d: [...lines].join("") })),
    ...[...blocks].map(([style, paths]) => shape("path", { class: `blocks ${style}`, d: [...paths].join("") })),
  ];
}
