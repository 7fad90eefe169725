// The widget: reads the scene, and handles pan, zoom and clicks.
// canvas.py sends it as one module with the scripts beside it, since a widget's script cannot import its neighbours.

const TEXT_SCALE = 0.3; // below this, cards are plain blocks
const ZOOM_STEP = 1.4;
const KEY_STEP = 80;
const OUTCOME_MS = 8000;
const DRAG_THRESHOLD = 4;
const WHEEL_HINT = "Drag to pan · Ctrl+scroll to zoom";
const WHEEL_HINT_MS = 2000;
const KEYBOARD_HINT = "Enter folds or opens · Space selects · I and C trace";

const ICONS = {
  zoomIn: "M2 7h10M7 2v10",
  zoomOut: "M2 7h10",
  fit: "M1.5 5V1.5H5M9 1.5h3.5V5M12.5 9v3.5H9M5 12.5H1.5V9",
  start: "M2 1.5h10M7 13V4.5M3.5 8L7 4.5L10.5 8",
  save: "M7 1v8M3.5 5.5L7 9l3.5-3.5M1.5 10v2.5h11V10",
};

const icon = (d) => shape("svg", { viewBox: "0 0 14 14", "aria-hidden": true }, shape("path", { d }));

function toolButton(content, title, action) {
  const button = Object.assign(document.createElement("button"), { title, ariaLabel: title });
  button.append(content);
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
  isMoved = false; // until the user moves the view, each new size gets the first view that suits it
  hintTimer = 0;
  frame = 0;

  constructor(model) {
    this.model = model;
    this.root = document.createElement("div");
    this.root.className = "ckpt-graph-view ckpt-graph-canvas";
    this.root.innerHTML = `
      <svg class="drawing" aria-hidden="true"></svg>
      <div class="tools"></div>
      <div class="hint"></div>
      <div class="spoken" role="status"></div>`;
    Object.assign(this.root, { tabIndex: 0, role: "application", ariaLabel: `Model graph. ${KEYBOARD_HELP}` });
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
      [ICONS.zoomIn, "Zoom in", ["+", "="], () => camera.zoom(ZOOM_STEP, this.scene)],
      [ICONS.zoomOut, "Zoom out", ["-"], () => camera.zoom(1 / ZOOM_STEP, this.scene)],
      [ICONS.fit, "Fit the whole graph", ["0"], () => camera.fit(this.scene)],
      [ICONS.start, "Start again at the inputs", ["Home"], () => camera.start(this.scene)],
    ];
    const keys = new Map([
      ["ArrowLeft", () => camera.pan(-KEY_STEP, 0)],
      ["ArrowRight", () => camera.pan(KEY_STEP, 0)],
      ["ArrowUp", () => camera.pan(0, -KEY_STEP)],
      ["ArrowDown", () => camera.pan(0, KEY_STEP)],
      ["PageUp", () => camera.pan(0, KEY_STEP - camera.height)],
      ["PageDown", () => camera.pan(0, camera.height - KEY_STEP)],
    ]);
    for (const [path, title, shortcuts, action] of tools) {
      this.tools.append(toolButton(icon(path), title, () => this.move(action)));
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
    const opener = toolButton(icon(ICONS.save), "Save the drawing", () => setOpen(menu.hidden));
    setOpen(false);
    for (const [name, save] of Object.entries({ SVG: saveSvg, PNG: savePng })) {
      const chosen = async () => {
        setOpen(false);
        opener.focus();
        const outcome = await save(this.root, this.scene, this.notes).catch((error) => `Not saved: ${error.message}`);
        this.spoken.textContent = outcome;
        this.flash(outcome, OUTCOME_MS);
      };
      menu.append(toolButton(name, `Save as ${name}`, chosen));
    }
    this.tools.append(opener, menu);
    this.tools.addEventListener("focusout", (event) => this.tools.contains(event.relatedTarget) || setOpen(false));
  }

  flash(text, milliseconds) {
    this.hint.textContent = text;
    clearTimeout(this.hintTimer);
    this.hintTimer = setTimeout(() => this.setUsesKeyboard(this.usesKeyboard), milliseconds);
  }

  setUsesKeyboard(usesKeyboard) {
    this.usesKeyboard = usesKeyboard;
    this.hint.textContent = usesKeyboard ? KEYBOARD_HINT : "";
    if (usesKeyboard && this.scene) this.focus ??= centralCard(this.scene, this.camera);
    this.schedule();
  }

  // A focus that has been panned out of sight starts again from what is in view.
  step(key) {
    const { scene, camera, focus } = this;
    this.focus = focus && camera.sees(focus) ? neighbour(scene, focus, key) : centralCard(scene, camera);
    this.move(() => camera.follow(this.focus));
    this.setUsesKeyboard(true);
  }

  act(action) {
    this.isMoved = true;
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
      // The plain wheel scrolls the notebook, unless that is out of sight.
      if (!zooms && !event.shiftKey && !document.fullscreenElement) return this.flash(WHEEL_HINT, WHEEL_HINT_MS);
      event.preventDefault();
      const [dx, dy] = [event.deltaX, event.deltaY].map((delta) => delta * (event.deltaMode ? 30 : 1));
      const factor = Math.exp(-clamp(dy || dx, -30, 30) / 100);
      const pan = !event.shiftKey ? [dx, dy] : document.fullscreenElement ? [dx || dy, 0] : [0, dy || dx];
      this.move(() => (zooms ? camera.zoom(factor, this.scene, ...this.screenPoint(event)) : camera.pan(...pan)));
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
    this.isMoved = true; // what was clicked stays under the pointer
    // Shown at once, since a busy kernel answers late.
    this.selection = { cards: [card.index], rows: onRow && card.rows[row].isTensor ? [[card.index, row]] : [] };
    this.schedule();
    this.model.send({ scene: serial, card: card.index, row: onRow ? row : null });
  }

  move(action) {
    if (!this.scene) return;
    action();
    this.isMoved = true;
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

  paint = () => {
    const { scene, camera, selection, root } = this;
    if (!scene || !root.clientWidth || !root.clientHeight) return; // hidden: the resize observer calls again
    const isResized = camera.width !== root.clientWidth || camera.height !== root.clientHeight;
    const selected = scene.cards[selection.cards?.[0]];
    const mustFollow = isResized && selected && camera.scale >= READABLE_SCALE && camera.seesAllOf(selected);
    [camera.width, camera.height] = [root.clientWidth, root.clientHeight];
    camera.x += scene.origin[0] - this.origin[0];
    camera.y += scene.origin[1] - this.origin[1];
    this.origin = scene.origin;
    const isLost = isResized && !scene.cards.some((card) => camera.sees(card));
    if (this.viewport !== scene.viewport || isLost || (isResized && !this.isMoved)) {
      camera.start(scene);
      this.mustReveal ||= isResized;
      this.isMoved = false;
    } else if (mustFollow) camera.follow(selected);
    this.viewport = scene.viewport;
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
  };
}

function render({ model, el }) {
  const view = new View(model);
  const observer = new ResizeObserver(view.paint);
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
    clearTimeout(view.hintTimer);
  };
}

const view = { render };
