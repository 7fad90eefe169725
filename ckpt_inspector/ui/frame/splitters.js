// The bars between the graph, the table and the details. Each sets a share, which frame.css turns into a grid track.

const SPLITTERS = [
  { name: "across", label: "Width of the graph", orientation: "vertical", keys: ["ArrowLeft", "ArrowRight"] },
  { name: "down", label: "Height of the table", orientation: "horizontal", keys: ["ArrowUp", "ArrowDown"] },
];
const [LEAST_SHARE, MOST_SHARE, SHARE_PER_KEY] = [15, 85, 5]; // per cent

function makeSplitter(sides, { name, label, orientation, keys }) {
  const bar = Object.assign(document.createElement("div"), {
    className: `ckpt-splitter ckpt-splitter-${name}`,
    role: "separator",
    tabIndex: 0,
    title: `${label}: drag, or use the arrow keys. Double-click to reset.`,
    ariaLabel: label,
    ariaOrientation: orientation,
  });
  const shareAt = ({ x, y }) => {
    const box = sides.getBoundingClientRect();
    return 100 * (name === "across" ? (x - box.x) / box.width : (y - box.y) / box.height);
  };
  const shareNow = () => shareAt(bar.getBoundingClientRect());
  const move = (share) => {
    bar.ariaValueNow = Math.round(Math.min(MOST_SHARE, Math.max(LEAST_SHARE, share)));
    sides.style.setProperty(`--ckpt-${name}`, `${Math.min(MOST_SHARE, Math.max(LEAST_SHARE, share))}%`);
  };
  let grip = 0; // how far from the bar's edge it is held
  bar.onfocus = () => (bar.ariaValueNow = Math.round(shareNow()));
  bar.onpointerdown = (event) => {
    grip = shareAt(event) - shareNow();
    bar.setPointerCapture(event.pointerId);
  };
  bar.onpointermove = (event) => bar.hasPointerCapture(event.pointerId) && move(shareAt(event) - grip);
  bar.ondblclick = () => sides.style.removeProperty(`--ckpt-${name}`);
  bar.onkeydown = (event) => {
    if (!keys.includes(event.key)) return;
    event.preventDefault();
    move(shareNow() + (event.key === keys[0] ? -SHARE_PER_KEY : SHARE_PER_KEY));
  };
  return bar;
}

function addSplitters(root) {
  const sides = root.querySelector(".ckpt-sides:has(> .ckpt-details-side):not(:has(> .ckpt-splitter))");
  if (!sides) return;
  sides.append(...SPLITTERS.map((splitter) => makeSplitter(sides, splitter)));
  // What is picked in the graph or the table is read from its first line.
  const details = sides.querySelector(".ckpt-details-side");
  const rewind = (event) => event.target.closest(".ckpt-graph-side, .ckpt-table-side") && details.scrollTo(0, 0);
  for (const kind of ["click", "keydown"]) sides.addEventListener(kind, rewind, { capture: true });
}
