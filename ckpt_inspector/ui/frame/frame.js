// The browser's half of frame.py: the Full screen button, which also sets up the Inspector around it.

const MARGIN = 26; // pixels of the notebook that stay in sight

function fitHeight(root, signal) {
  const notebook = root.closest(".jp-WindowedPanel-outer");
  const fit = () => {
    // An iframe, as in VS Code or Colab, is as tall as what it holds, and so says nothing of the room.
    const room = notebook ? notebook.clientHeight : window.top === window ? window.innerHeight : 0;
    if (room) root.style.setProperty("--ckpt-room", `${room - MARGIN}px`);
  };
  const observer = new ResizeObserver(fit);
  observer.observe(notebook ?? document.documentElement);
  window.addEventListener("resize", fit, { signal });
  signal.addEventListener("abort", () => observer.disconnect());
}

function makeFullScreenButton(root, signal) {
  const button = Object.assign(document.createElement("button"), { className: "jupyter-button" });
  const isFull = () => document.fullscreenElement === root;
  const label = () => (button.textContent = isFull() ? "Leave full screen" : "Full screen");
  button.onclick = () => (isFull() ? document.exitFullscreen() : root.requestFullscreen());
  button.hidden = !document.fullscreenEnabled;
  root.addEventListener("fullscreenchange", label, { signal });
  label();
  return button;
}

// Call `update` now, and at most once for each frame in which the Inspector's elements change.
function followChanges(root, signal, update) {
  let isDue = false;
  const observer = new MutationObserver(() => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      update();
    });
  });
  observer.observe(root, { subtree: true, childList: true, attributeFilter: ["title", "style", "class", "disabled"] });
  signal.addEventListener("abort", () => observer.disconnect());
  update();
}

function setUp(root, el, signal) {
  Object.assign(root, { role: "region", ariaLabel: "Checkpoint inspector" });
  el.append(makeFullScreenButton(root, signal));
  fitHeight(root, signal);
  keepKeysInside(root, signal);
  ignoreSecondClicks(root, signal);
  const restoreFocus = keepFocusInside(root, signal);
  followChanges(root, signal, () => {
    addSplitters(root);
    nameControls(root);
    restoreFocus();
  });
  root.dataset.ckptFrame = "live";
}

const view = {
  render({ el }) {
    const ending = new AbortController();
    // A view is made before it is in the page, and first has a size when it is there.
    const arrival = new ResizeObserver(() => {
      const root = el.isConnected && el.closest(".ckpt-inspector");
      if (!root) return;
      arrival.disconnect();
      setUp(root, el, ending.signal);
    });
    Object.assign(el.style, { display: "flex", minWidth: "1px", minHeight: "1px" });
    arrival.observe(el);
    return () => {
      arrival.disconnect();
      ending.abort();
    };
  },
};
