const SETTLE_MS = 150; // a splitter passes through many sizes

const view = {
  render({ model, el }) {
    let timer;
    const report = (side) => {
      if (!side?.offsetWidth) return; // hidden
      // With the scroll bar, whose coming and going would otherwise ask for plot after plot.
      model.set("size", [side.offsetWidth, side.offsetHeight]);
      model.save_changes();
    };
    // The element is not in the page yet. It is as wide as the pane, so it changes size when it gets there.
    const observer = new ResizeObserver(() => {
      const side = el.closest(".ckpt-details-side");
      if (side && side !== observer.side) observer.observe((observer.side = side));
      clearTimeout(timer);
      timer = setTimeout(report, SETTLE_MS, side);
    });
    observer.observe(el);
    return () => {
      observer.disconnect();
      clearTimeout(timer);
    };
  },
};
