// Turns the part of a scene that a camera sees into SVG elements.

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children); // a string becomes text, never markup
  return element;
}

// picture.py draws the same shapes.
function cardShape(card, { padding, header, row: rowHeight }, selectedNode) {
  const { width, height } = card;
  if (!card.subtitle && !card.rows.length) {
    return [
      shape("rect", { class: "body", width, height, rx: height / 2 }),
      shape("text", { class: "title", x: width / 2, y: height / 2 + 4, "text-anchor": "middle" }, card.title),
    ];
  }
  const rows = card.rows.map((row, i) =>
    shape(
      "g",
      {
        class: `${row.style}${row.node === selectedNode ? " picked" : ""}`,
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

function detailedShapes(scene, camera, selection, { labels, failed }) {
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
  const cards = scene.cards
    .filter((card) => camera.sees(card))
    .map((card) =>
      shape(
        "g",
        {
          class: `card ${card.style}${flag(selected, card, "selected")}${flag(failed, card, "failed")}`,
          transform: `translate(${toX(card.x)} ${toY(card.y)}) scale(${scale})`,
        },
        ...cardShape(card, scene.metrics, selection.node),
        ...(labels[card.index] ? [edgeLabel(card, labels[card.index])] : []),
      ),
    );
  return [arrows(routes, "arrows"), arrows(routes.filter(touchesSelection), "arrows selected"), ...cards];
}

// One path for each colour, in whole pixels, so that thousands of cards on the same pixels are drawn once.
function overviewShapes(scene, camera, selection, { failed }) {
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
    if (!blocks.has(card.style)) blocks.set(card.style, new Set());
    blocks.get(card.style).add(block(card, 2));
  }
  const marks = (set) => scene.cards.filter((card) => set.has(card.index)).map((card) => block(card, 8));
  blocks.set("selected", marks(new Set(selection.cards)));
  blocks.set("failed", marks(failed));
  return [
    shape("g", { class: "arrows" }, shape("path", { class: "line", d: [...lines].join("") })),
    ...[...blocks].map(([style, paths]) => shape("path", { class: `blocks ${style}`, d: [...paths].join("") })),
  ];
}
