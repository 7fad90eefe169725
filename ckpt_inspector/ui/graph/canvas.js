// The widget: reads the scene, and handles pan, zoom and clicks.
// canvas.py sends it as one module with camera.js and shapes.js, since a widget's script cannot import its neighbours.

const TEXT_SCALE = 0.3; // below this, cards are plain blocks
const ZOOM_STEP = 1.4;
const KEY_STEP = 80;
const DRAG_THRESHOLD = 4;

function integers(bytes) {
  // Copied, since a buffer from the kernel need not be aligned.
  return new Int32Array(bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength));
}

function unpack(packed) {
  const texts = packed.texts.split("\n");
  const [cardTable, rowTable, routeTable] = [packed.cards, packed.rows, packed.routes].map(integers);
  const cards = [];
  for (let at = 0, rowAt = 0; at < cardTable.length; at += 8) {
    const [x, y, width, height, style, title, subtitle, rowCount] = cardTable.subarray(at, at + 8);
    const rows = [];
    for (; rows.length < rowCount; rowAt += 4) {
      const [node, label, note, rowStyle] = rowTable.subarray(rowAt, rowAt + 4);
      rows.push({ node, label: texts[label], note: texts[note], style: texts[rowStyle] });
    }
    const words = { style: texts[style], title: texts[title], subtitle: texts[subtitle] };
    cards.push({ index: cards.length, x, y, width, height, rows, ...words });
  }
  const routes = [];
  for (let at = 0; at < routeTable.length; ) {
    const [source, target, count] = routeTable.subarray(at, at + 3);
    const points = routeTable.subarray(at + 3, (at += 3 + 2 * count));
    const xs = points.filter((_, i) => i % 2 === 0);
    const [x, y] = [Math.min(...xs), points[1]];
    routes.push({ source, target, points, x, y, width: Math.max(...xs) - x, height: points.at(-1) - y });
  }
  return { ...packed, cards, routes };
}

const NO_OVERLAY = { labels: [], failed: new Set() };

class View {
  camera = new Camera();
  scene = null;
  overlay = NO_OVERLAY;
  selection = {};
  viewport = null; // which of the kernel's viewports the camera was set up for
  origin = [0, 0]; // how far folding has moved the scene under the camera
  mustReveal = true;
  frame = 0;

  constructor(model) {
    this.model = model;
    this.root = document.createElement("div");
    this.root.className = "ckpt-graph-view ckpt-graph-canvas";
    this.root.innerHTML = `
      <svg></svg>
      <div class="tools"></div>
      <div class="hint">Drag or Shift+scroll to pan · Ctrl+scroll to zoom</div>`;
    Object.assign(this.root, { tabIndex: 0, role: "group", ariaLabel: "Model graph. Arrow keys pan, + and - zoom." });
    this.root.dataset.lmSuppressShortcuts = "true";
    this.svg = this.root.querySelector("svg");
    this.addTools();
    this.listenToPointer();
  }

  addTools() {
    const { camera } = this;
    const tools = [
      ["+", "Zoom in", ["+", "="], () => camera.zoom(ZOOM_STEP, this.scene)],
      ["−", "Zoom out", ["-"], () => camera.zoom(1 / ZOOM_STEP, this.scene)],
      ["Fit", "Fit the whole graph", ["0"], () => camera.fit(this.scene)],
      ["Start", "Start again at the inputs", ["Home"], () => camera.start(this.scene)],
    ];
    const keys = new Map([
      ["ArrowLeft", () => camera.pan(-KEY_STEP, 0)],
      ["ArrowRight", () => camera.pan(KEY_STEP, 0)],
      ["ArrowUp", () => camera.pan(0, -KEY_STEP)],
      ["ArrowDown", () => camera.pan(0, KEY_STEP)],
      ["PageUp", () => camera.pan(0, KEY_STEP - camera.height)],
      ["PageDown", () => camera.pan(0, camera.height - KEY_STEP)],
    ]);
    for (const [textContent, title, shortcuts, action] of tools) {
      const button = Object.assign(document.createElement("button"), { textContent, title, ariaLabel: title });
      button.addEventListener("click", () => this.move(action));
      this.root.querySelector(".tools").append(button);
      for (const key of shortcuts) keys.set(key, action);
    }
    this.root.addEventListener("keydown", (event) => {
      if (!keys.has(event.key) || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      event.stopPropagation();
      this.move(keys.get(event.key));
    });
  }

  listenToPointer() {
    const { svg, camera } = this;
    let press = null;
    svg.addEventListener("pointerdown", (event) => {
      if (event.button !== 0 || !event.isPrimary) return;
      press = { x: event.clientX, y: event.clientY, dragged: false };
      svg.setPointerCapture(event.pointerId);
    });
    svg.addEventListener("pointermove", (event) => {
      if (!press || !event.isPrimary) return;
      const [dx, dy] = [press.x - event.clientX, press.y - event.clientY];
      if (!press.dragged && Math.hypot(dx, dy) < DRAG_THRESHOLD) return;
      press = { x: event.clientX, y: event.clientY, dragged: true };
      this.move(() => camera.pan(dx, dy));
    });
    svg.addEventListener("pointerup", (event) => {
      this.root.focus({ preventScroll: true });
      if (press && !press.dragged && this.scene) this.click(...camera.pointAt(...this.screenPoint(event)));
    });
    svg.addEventListener("lostpointercapture", () => (press = null));
    const wheel = (event) => {
      const zooms = event.ctrlKey || event.metaKey; // a pinch arrives as Ctrl+wheel
      if (!zooms && !event.shiftKey) return; // the plain wheel scrolls the notebook
      event.preventDefault();
      const delta = (event.deltaY || event.deltaX) * (event.deltaMode ? 30 : 1);
      const factor = Math.exp(-clamp(delta, -30, 30) / 100);
      this.move(() => (zooms ? camera.zoom(factor, this.scene, ...this.screenPoint(event)) : camera.pan(0, delta)));
    };
    svg.addEventListener("wheel", wheel, { passive: false });
  }

  screenPoint(event) {
    const { left, top } = this.svg.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  click(x, y) {
    const { cards, metrics, serial } = this.scene;
    const card = cards.find((c) => c.x <= x && x <= c.x + c.width && c.y <= y && y <= c.y + c.height);
    if (!card) return;
    const row = Math.floor((y - card.y - metrics.header) / metrics.row);
    const onRow = this.camera.scale >= TEXT_SCALE && row in card.rows;
    // Shown at once, since a busy kernel answers late.
    this.selection = { cards: [card.index], node: onRow && card.rows[row].node >= 0 ? card.rows[row].node : null };
    this.schedule();
    this.model.send({ scene: serial, card: card.index, row: onRow ? row : null });
  }

  move(action) {
    if (!this.scene) return;
    action();
    this.schedule();
  }

  readScene = () => {
    const packed = this.model.get("scene");
    this.scene = packed.cards ? unpack(packed) : null;
    delete this.root.dataset.ckptGraph;
    this.schedule();
  };

  readOverlay = () => {
    const { scene, labels = "", failed } = this.model.get("overlay");
    this.overlay = { scene, labels: labels.split("\n"), failed: new Set(failed) };
    this.schedule();
  };

  readSelection = () => {
    this.selection = this.model.get("selection");
    this.mustReveal ||= this.selection.reveal;
    this.schedule();
  };

  schedule = () => {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      this.paint();
    });
  };

  paint() {
    const { scene, camera, selection, root } = this;
    if (!scene || !root.clientWidth) return; // hidden: the resize observer calls again
    [camera.width, camera.height] = [root.clientWidth, root.clientHeight];
    camera.x += scene.origin[0] - this.origin[0];
    camera.y += scene.origin[1] - this.origin[1];
    this.origin = scene.origin;
    if (this.viewport !== scene.viewport) camera.start(scene);
    this.viewport = scene.viewport;
    const selected = scene.cards[selection.cards?.[0]];
    if (this.mustReveal && selected) camera.reveal(selected);
    this.mustReveal = false;
    camera.confine(scene);
    const shapes = camera.scale < TEXT_SCALE ? overviewShapes : detailedShapes;
    const overlay = this.overlay.scene === scene.serial ? this.overlay : NO_OVERLAY; // it arrives after its scene
    this.svg.replaceChildren(...shapes(scene, camera, selection, overlay));
    root.dataset.ckptGraph = "drawn";
  }
}

function render({ model, el }) {
  const view = new View(model);
  const observer = new ResizeObserver(view.schedule);
  el.append(view.root);
  observer.observe(view.root);
  model.on("change:scene", view.readScene);
  model.on("change:overlay", view.readOverlay);
  model.on("change:selection", view.readSelection);
  view.readScene();
  view.readOverlay();
  view.readSelection();
  return () => {
    model.off("change:scene", view.readScene);
    model.off("change:overlay", view.readOverlay);
    model.off("change:selection", view.readSelection);
    observer.disconnect();
    cancelAnimationFrame(view.frame);
  };
}

export default { render };
