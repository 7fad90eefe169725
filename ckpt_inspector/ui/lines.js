// The HTML is one scrolling element. Its lines have `data-line`, and in a tree `aria-level` and `aria-expanded` too.
// They are one stop for the Tab key, and the arrows move among them.
const PAGE_LINES = 12;
const ACTIONS = { " ": "select", Enter: "enter", Escape: "escape" };

function render({ model, el }) {
  let subject, current, selected;
  const lines = () => [...el.querySelectorAll("[data-line]")];
  const level = (line) => Number(line.getAttribute("aria-level"));
  const send = (action, line) => model.send({ action, line: line.dataset.line, subject });

  function setCurrent(line) {
    current = line?.dataset.line;
    for (const each of lines()) each.tabIndex = each === line ? 0 : -1;
  }

  // Not scrollIntoView, which would move the notebook too.
  function reveal(line) {
    const frame = el.firstElementChild, outer = frame.getBoundingClientRect(), inner = line.getBoundingClientRect();
    const { scrollMarginTop, scrollMarginBottom } = getComputedStyle(line);
    const above = inner.top - parseFloat(scrollMarginTop) - outer.top;
    const below = inner.bottom + parseFloat(scrollMarginBottom) - outer.bottom;
    frame.scrollTop += above < 0 ? above : Math.max(0, Math.min(above, below));
  }

  function draw() {
    const content = model.get("content"), isSame = content.subject === subject;
    const hadFocus = el.contains(document.activeElement), top = el.firstElementChild?.scrollTop;
    subject = content.subject;
    el.innerHTML = content.html;
    if (isSame && top) el.firstElementChild.scrollTop = top;
    const all = lines(), line = (isSame && all.find((each) => each.dataset.line === current)) || all[0];
    setCurrent(line);
    if (hadFocus) line?.focus({ preventScroll: true });
    const lit = el.querySelector(".ckpt-lit");
    if (lit && !hadFocus && lit.dataset.line !== selected) reveal(lit);
    selected = lit?.dataset.line;
  }

  function neighbour(line, key) {
    const all = lines(), at = all.indexOf(line);
    if (key === "ArrowLeft") return all.slice(0, at).findLast((each) => level(each) < level(line));
    if (key === "ArrowRight") return all[at + 1] && level(all[at + 1]) > level(line) ? all[at + 1] : undefined;
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: PAGE_LINES, PageUp: -PAGE_LINES, End: Infinity, Home: -Infinity };
    return key in step ? all[Math.max(0, Math.min(all.length - 1, at + step[key]))] : undefined;
  }

  el.addEventListener("click", (event) => {
    const line = event.target.closest("[data-line]"), action = event.target.closest("[data-action]")?.dataset.action;
    if (!line) return;
    setCurrent(line);
    line.focus({ preventScroll: true });
    if (action || event.detail < 2) send(action ?? "select", line);
    else if (line.hasAttribute("aria-expanded")) send("toggle", line);
  });

  el.addEventListener("keydown", (event) => {
    const line = event.target.closest("[data-line]");
    if (!line || event.ctrlKey || event.metaKey || event.altKey || event.shiftKey) return;
    const toggles = { true: "ArrowLeft", false: "ArrowRight" }[line.getAttribute("aria-expanded")] === event.key;
    const action = toggles ? "toggle" : ACTIONS[event.key], next = neighbour(line, event.key);
    if (action) send(action, line);
    else if (next) {
      setCurrent(next);
      next.focus({ preventScroll: true });
      reveal(next);
    } else return;
    event.preventDefault();
  });

  model.on("change:content", draw);
  draw();
  return () => model.off("change:content", draw);
}

const view = { render };
