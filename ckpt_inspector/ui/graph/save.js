// Saves the whole drawing as a file that needs neither the page nor its theme.

const PNG_LIMITS = { scale: 2, side: 16000, pixels: 32e6 };
const SAVED_MARGIN = 40; // shapes are written beside the arrows, and may reach past the layout
const SAVED_PROPERTIES =
  "fill fill-opacity stroke stroke-width stroke-dasharray stroke-linejoin paint-order opacity font-family font-size font-weight";

// Other programs know neither CSS variables nor color-mix(), and the latter is computed to color(srgb ...).
function plainColour(value) {
  const parts = value.match(/^color\(srgb (\S+) (\S+) ([^ )]+)/);
  return parts ? `rgb(${parts.slice(1).map((part) => Math.round(part * 255))})` : value;
}

// Gives each element a class of plain values. Those are measured once for each kind of element, on a stand-in.
function freezeStyles(svg, root) {
  const rules = [];
  const measure = (element, parent) => {
    const standIn = parent.appendChild(element.cloneNode(false));
    const style = getComputedStyle(standIn);
    const values = SAVED_PROPERTIES.split(" ").map((name) => `${name}:${plainColour(style.getPropertyValue(name))}`);
    const name = `s${rules.length}`;
    rules.push(`.${name}{${values.join(";")}}`);
    return { standIn, name, kinds: new Map() };
  };
  const freeze = (parent, { standIn, kinds }) => {
    for (const element of parent.children) {
      const key = `${element.tagName} ${element.getAttribute("class")}`;
      if (!kinds.has(key)) kinds.set(key, measure(element, standIn));
      element.setAttribute("class", kinds.get(key).name);
      freeze(element, kinds.get(key));
    }
  };
  const stage = root.appendChild(shape("svg", { width: 0, height: 0 }));
  freeze(svg, { standIn: stage, kinds: new Map() });
  stage.remove();
  svg.prepend(shape("style", {}, rules.join("\n")));
}

function wholeDrawing(root, scene, notes, scale) {
  const [width, height] = [scene.width, scene.height].map((size) => Math.ceil((size + 2 * SAVED_MARGIN) * scale));
  const camera = Object.assign(new Camera(), { x: scene.width / 2, y: -SAVED_MARGIN, scale, width, height });
  const svg = shape("svg", { width, height, viewBox: `0 0 ${width} ${height}` });
  for (const part of sceneShapes(scene, camera, {}, notes)) svg.append(part);
  freezeStyles(svg, root);
  svg.prepend(shape("rect", { width, height, fill: plainColour(getComputedStyle(root).backgroundColor) }));
  return new Blob([new XMLSerializer().serializeToString(svg)], { type: "image/svg+xml" });
}

function download(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Both give a sentence on what was saved.
async function saveSvg(root, scene, notes) {
  download(wholeDrawing(root, scene, notes, 1), "graph.svg");
  return "Saved graph.svg.";
}

async function savePng(root, scene, notes) {
  const [width, height] = [scene.width, scene.height].map((size) => size + 2 * SAVED_MARGIN);
  const { side, pixels } = PNG_LIMITS;
  const scale = Math.min(PNG_LIMITS.scale, (side - 1) / Math.max(width, height), Math.sqrt(pixels / width / height));
  const image = Object.assign(new Image(), { src: URL.createObjectURL(wholeDrawing(root, scene, notes, scale)) });
  await image.decode().finally(() => URL.revokeObjectURL(image.src));
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  canvas.getContext("2d").drawImage(image, 0, 0);
  const blob = await new Promise((done) => canvas.toBlob(done));
  if (!blob) throw new Error("the browser could not make so large a picture. Save it as SVG.");
  download(blob, "graph.png");
  const reduced = `, reduced to ${(100 * scale).toPrecision(2)}%. Fold scopes or save as SVG for more detail`;
  return `Saved graph.png${scale < 1 ? reduced : ""}.`;
}
