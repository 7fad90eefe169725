const SETTLE_MS = 150; // a splitter passes through many sizes

/** In a low side, the NaN that was found can lie below the edge. Only the side scrolls, never the notebook. */
function revealFound(side, changes) {
  const added = changes.flatMap((change) => [...change.addedNodes]);
  const cell = added.map((node) => node.querySelector?.("td[aria-current]")).find(Boolean);
  if (!cell) return;
  const { bottom, height } = cell.getBoundingClientRect();
  side.scrollTop += Math.max(0, bottom + 2 * height - side.getBoundingClientRect().bottom);
}

const view = {
  render({ model, el }) {
    let timer, side;
    const finder = new MutationObserver((changes) => revealFound(side, changes));
    const report = () => {
      if (!side?.offsetWidth) return; // hidden
      // With the scroll bar, whose coming and going would otherwise ask for plot after plot.
      model.set("size", [side.offsetWidth, side.offsetHeight]);
      model.save_changes();
    };
    // The element is not in the page yet. It is as wide as the pane, so it changes size when it gets there.
    const observer = new ResizeObserver(() => {
      if (!side && (side = el.closest(".ckpt-details-side"))) {
        observer.observe(side);
        finder.observe(side, { childList: true, subtree: true });
      }
      clearTimeout(timer);
      timer = setTimeout(report, SETTLE_MS);
    });
    observer.observe(el);
    return () => {
      observer.disconnect();
      finder.disconnect();
      clearTimeout(timer);
    };
  },
};
