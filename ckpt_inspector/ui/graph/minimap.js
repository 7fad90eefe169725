// The whole scene in small, with the part that is in view. It is hidden while all of the scene is.

const MINIMAP = { across: 0.1, down: 0.3, margin: 4, scale: 0.12 }; // `across` and `down` are shares of the view

class Minimap {
  dots = shape("g", {});
  window = shape("rect", { class: "window", rx: 2 });
  svg = shape("svg", { class: "minimap", "aria-hidden": true }, this.dots, this.window);

  // `goTo` takes the point of the scene that was clicked or dragged to.
  constructor(goTo) {
    const { svg } = this;
    const follow = ({ clientX, clientY }) => {
      const { left, top } = svg.getBoundingClientRect();
      goTo((clientX - left - MINIMAP.margin) / this.scaleX, (clientY - top - MINIMAP.margin) / this.scaleY);
    };
    svg.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      svg.setPointerCapture(event.pointerId);
      follow(event);
    });
    svg.addEventListener("pointermove", (event) => svg.hasPointerCapture(event.pointerId) && follow(event));
  }

  paint(scene, camera, marks) {
    const { width, height } = scene;
    const isNeeded = !camera.seesAllOf({ x: 12, y: 12, width: width - 24, height: height - 24 });
    this.svg.style.display = isNeeded ? "" : "none";
    if (!isNeeded) return;
    const scaleX = Math.min((MINIMAP.across * camera.width) / width, MINIMAP.scale);
    const scaleY = Math.min((MINIMAP.down * camera.height) / height, MINIMAP.scale);
    const wanted = { scene, marks, scaleX, scaleY };
    if (Object.keys(wanted).some((name) => wanted[name] !== this[name])) Object.assign(this, wanted).draw();
    const span = (start, length, whole, scale) => {
      const [from, to] = [start, start + length].map((at) => clamp(at * scale, -3, whole * scale + 3));
      return [from, Math.max(to - from, 3)];
    };
    const [x, w] = span(camera.left, camera.width / camera.scale, width, this.scaleX);
    const [y, h] = span(camera.y, camera.height / camera.scale, height, this.scaleY);
    for (const [name, value] of Object.entries({ x, y, width: w, height: h })) this.window.setAttribute(name, value);
  }

  // Each axis has its own scale, or a deep network would be a hairline.
  draw() {
    const { scene, marks, scaleX, scaleY, svg } = this;
    const [width, height] = [scene.width * scaleX, scene.height * scaleY].map((size) => size + 2 * MINIMAP.margin);
    Object.assign(svg.style, { width: `${width}px`, height: `${height}px` });
    svg.setAttribute("viewBox", `${-MINIMAP.margin} ${-MINIMAP.margin} ${width} ${height}`);
    const dot = (card, least) => {
      const [w, h] = [card.width * scaleX, card.height * scaleY].map((size) => Math.max(Math.round(size), least));
      return `M${Math.round(middleX(card) * scaleX - w / 2)} ${Math.round(middleY(card) * scaleY - h / 2)}h${w}v${h}h${-w}z`;
    };
    const paths = new Map();
    for (const card of scene.cards) {
      const style = marks.dims(card.index) ? "dimmed" : marks.tintOf(card.index) || `faint ${card.style}`;
      if (!paths.has(style)) paths.set(style, new Set());
      paths.get(style).add(dot(card, 1));
    }
    for (const [style, cards] of markedCards(marks)) {
      paths.set(style, new Set(cards.map((n) => dot(scene.cards[n], cards.length > FEW_MARKS ? 1 : 4))));
    }
    const path = ([style, dots]) => shape("path", { class: `dots ${style}`, d: [...dots].join("") });
    this.dots.replaceChildren(...[...paths].map(path));
  }
}
