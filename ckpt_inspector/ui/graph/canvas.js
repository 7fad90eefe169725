// The widget: reads the scene, and handles pan, zoom and clicks.
// canvas.py sends it as one module with the scripts beside it, since a widget's script cannot import its neighbours.

const TEXT_SCALE = 0.3; // below this, cards are plain blocks
const ZOOM_STEP = 1.4;
const KEY_STEP = 80;
const OUTCOME_MS = 8000;
const DRAG_THRESHOLD = 4;
const POINTER_HINT = "Drag to pan · Ctrl+scroll to zoom · arrow keys to walk";
const KEYBOARD_HINT = "Enter folds or opens · Space selects · I and C trace";

function toolButton(textContent, title, action) {
  const button = Object.assign(document.createElement("button"), { textContent, title, ariaLabel: title });
  button.addEventListener("click", action);
  return button;
}

class View {
  camera = new Camera();
  scene = null;
  shapeLabels = NO_SHAPE_LABELS;
  marks = NO_MARKS;
  selection = {};
  focus = null; // the card that the keyboard is on
  usesKeyboard = false;
  viewport = null; // which of the kernel's viewports the camera was set up for
  origin = [0, 0]; // how far folding has moved the scene under the camera
  mustReveal = true;
  frame = 0;

  constructor(model) {
    this.model = model;
    this.root = document.createElement("div");
    this.root.className = "ckpt-graph-view ckpt-graph-canvas";
    this.root.innerHTML = `
      <svg class="drawing" aria-hidden="true"></svg>
      <div class="tools"></div>
      <div class="hint">${POINTER_HINT}</div>
      <div class="spoken" role="status"></div>`;
    Object.assign(this.root, { tabIndex: 0, role: "application", ariaLabel: `Model graph. ${KEYBOARD_HELP}` });
    this.root.dataset.lmSuppressShortcuts = "true";
    [this.svg, this.tools, this.hint, this.spoken] = this.root.children;
    this.minimap = new Minimap((x, y) => this.move(() => this.camera.centreOn({ x, y, width: 0, height: 0 })));
    this.root.append(this.minimap.svg);
    this.addTools();
    this.addSaveMenu();
    this.listenToPointer();
    this.root.addEventListener("focus", () => this.setUsesKeyboard(this.root.matches(":focus-visible")));
    this.root.addEventListener("blur", () => this.setUsesKeyboard(false));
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
      this.tools.append(toolButton(textContent, title, () => this.move(action)));
      for (const key of shortcuts) keys.set(key, action);
    }
    this.root.addEventListener("keydown", (event) => {
      if (event.target !== this.root || !this.scene || event.ctrlKey || event.metaKey || event.altKey) return;
      const { key, shiftKey } = event;
      const action = key === "Enter" && shiftKey ? "fold" : CARD_ACTIONS.get(key.length === 1 ? key.toLowerCase() : key);
      if (DIRECTIONS.has(key) && !shiftKey) this.step(key);
      else if (action) this.act(action);
      else if (keys.has(key)) this.move(keys.get(key));
      else return;
      event.preventDefault();
      event.stopPropagation();
    });
  }

  addSaveMenu() {
    const menu = Object.assign(document.createElement("div"), { className: "menu", hidden: true });
    const setOpen = (open) => ([menu.hidden, opener.ariaExpanded] = [!open, open]);
    const opener = toolButton("Save", "Save the drawing", () => setOpen(menu.hidden));
    setOpen(false);
    for (const [name, save] of Object.entries({ SVG: saveSvg, PNG: savePng })) {
      const chosen = async () => {
        setOpen(false);
        opener.focus();
        const outcome = await save(this.root, this.scene, this.notes).catch((error) => `Not saved: ${error.message}`);
        this.hint.textContent = this.spoken.textContent = outcome;
        setTimeout(() => this.setUsesKeyboard(this.usesKeyboard), OUTCOME_MS);
      };
      menu.append(toolButton(name, `Save as ${name}`, chosen));
    }
    this.tools.append(opener, menu);
    this.tools.addEventListener("focusout", (event) => this.tools.contains(event.relatedTarget) || setOpen(false));
  }

  setUsesKeyboard(usesKeyboard) {
    this.usesKeyboard = usesKeyboard;
    this.hint.textContent = usesKeyboard ? KEYBOARD_HINT : POINTER_HINT;
    if (usesKeyboard && this.scene) this.focus ??= centralCard(this.scene, this.camera);
    this.schedule();
  }

  // A focus that has been panned out of sight starts again from what is in view.
  step(key) {
    const { scene, camera, focus } = this;
    this.focus = focus && camera.sees(focus) ? neighbour(scene, focus, key) : centralCard(scene, camera);
    camera.follow(this.focus);
    this.setUsesKeyboard(true);
  }

  act(action) {
    this.setUsesKeyboard(true);
    this.model.send({ scene: this.scene.serial, card: this.focus.index, action });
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
      this.setUsesKeyboard(false);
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
    this.focus = card;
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
    this.focus = this.scene?.cards[packed.focus] ?? null;
    delete this.root.dataset.ckptGraph;
    this.schedule();
  };

  readShapeLabels = () => {
    const { scene, labels = "", failed } = this.model.get("shape_labels");
    this.shapeLabels = { scene, labels: labels.split("\n"), failed: new Set(failed) };
    this.schedule();
  };

  readMarks = () => {
    this.marks = unpackMarks(this.model.get("marks"));
    this.schedule();
  };

  // Each arrives after its scene.
  get notes() {
    const current = (part, none) => (part.scene === this.scene.serial ? part : none);
    return { shapeLabels: current(this.shapeLabels, NO_SHAPE_LABELS), marks: current(this.marks, NO_MARKS) };
  }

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
    if (this.mustReveal && selected) camera.reveal((this.focus = selected));
    this.mustReveal = false;
    camera.confine(scene);
    const focus = this.usesKeyboard ? (this.focus ??= centralCard(scene, camera)) : null;
    const { notes } = this;
    this.svg.replaceChildren(...sceneShapes(scene, camera, { ...selection, focus: focus?.index }, notes));
    this.minimap.paint(scene, camera, notes.marks);
    const words = focus && describe(focus, selection, notes);
    if (words && words !== this.spoken.textContent) this.spoken.textContent = words;
    root.dataset.ckptGraph = "drawn";
  }
}

function render({ model, el }) {
  const view = new View(model);
  const observer = new ResizeObserver(view.schedule);
  el.append(view.root);
  observer.observe(view.root);
  const readers = Object.entries({
    "change:scene": view.readScene,
    "change:shape_labels": view.readShapeLabels,
    "change:marks": view.readMarks,
    "change:selection": view.readSelection,
  });
  for (const [event, read] of readers) {
    model.on(event, read);
    read();
  }
  return () => {
    for (const [event, read] of readers) model.off(event, read);
    observer.disconnect();
    cancelAnimationFrame(view.frame);
  };
}

export default { render };
