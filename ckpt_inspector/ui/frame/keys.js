// Keys and clicks that the notebook, or a second click, would turn into something else.

// With Ctrl or Cmd these edit, select or run. All others, such as Ctrl+S, are the notebook's.
const OUR_CHORDS = /^([acvxyz]|Enter|Home|End|Arrow\w+)$/i;

// JupyterLab skips its shortcuts if a key's own target has this attribute, so it is set anew before JupyterLab sees
// each key. Otherwise `m` in a list would turn the cell into Markdown.
function keepKeysInside(root, signal) {
  const attribute = "data-lm-suppress-shortcuts";
  let marked = null;
  const decide = (event) => {
    marked?.removeAttribute(attribute);
    const isForNotebook = (event.ctrlKey || event.metaKey) && !OUR_CHORDS.test(event.key);
    marked = root.contains(event.target) && !isForNotebook ? event.target : null;
    marked?.setAttribute(attribute, "true");
  };
  window.addEventListener("keydown", decide, { capture: true, signal });
}

// The second click of a double-click would apply a fix twice, or land on the button that took the first one's place.
function ignoreSecondClicks(root, signal) {
  const ignore = (event) => {
    if (event.detail > 1 && event.target.closest(":is(.widget-button, .widget-toggle-button):not(.ckpt-repeats)")) event.stopPropagation();
  };
  root.addEventListener("click", ignore, { capture: true, signal });
}

// A button that is removed or hidden when it has been pressed would drop the focus on the page, where keys edit cells.
function keepFocusInside(root, signal) {
  root.tabIndex = -1;
  let focused = null;
  root.addEventListener("focusin", (event) => (focused = event.target), { signal });
  window.addEventListener("pointerdown", () => (focused = null), { capture: true, signal });
  window.addEventListener("focusin", (event) => root.contains(event.target) || (focused = null), { signal });
  return () => {
    if (!focused || (focused.isConnected && focused.checkVisibility() && !focused.disabled)) return;
    const tab = root.querySelector(".ckpt-pages > .lm-TabBar .lm-mod-current");
    (tab?.checkVisibility() ? tab : root).focus({ preventScroll: true });
  };
}
