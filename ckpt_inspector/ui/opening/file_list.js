// The browser's half of file_list.py: a list box in which a click or Enter picks, and the other keys only move.

const TYPING_PAUSE_MS = 800;
const DOUBLE_CLICK_MS = 1000;
const PAGE = 10;
const HEADINGS = { model: "Models", folder: "Folders", hidden: "Hidden folders", other: "Other files" };

function make(tag, className, textContent = "") {
  return Object.assign(document.createElement(tag), { className, textContent });
}

// By the second click of a double-click the list has changed or gone, and something else lies under the pointer.
function ignoreRestOfDoubleClick() {
  const signal = AbortSignal.timeout(DOUBLE_CLICK_MS);
  const ignore = (event) => {
    if (event.detail < 2) return;
    event.stopPropagation();
    event.preventDefault();
  };
  for (const type of ["mousedown", "click", "dblclick"]) window.addEventListener(type, ignore, { capture: true, signal });
}

function render({ model, el }) {
  const list = make("div", "ckpt-files");
  Object.assign(list, { role: "listbox", ariaLabel: "Folders and files", tabIndex: 0 });
  const id = `ckpt-file-${Math.random().toString(36).slice(2)}`;
  let options = [];
  let cursor = 0;
  let typed = { text: "", at: 0 };

  const moveTo = (row) => {
    if (!options.length) return;
    options[cursor]?.setAttribute("aria-selected", "false");
    cursor = Math.max(0, Math.min(options.length - 1, row));
    const option = options[cursor];
    option.setAttribute("aria-selected", "true");
    list.setAttribute("aria-activedescendant", option.id);
    const [top, bottom] = [option.offsetTop, option.offsetTop + option.offsetHeight - list.clientHeight];
    list.scrollTop = cursor ? Math.min(top, Math.max(bottom, list.scrollTop)) : 0; // scrollIntoView moves the notebook
  };
  const send = (kind) => options.length && model.send({ kind, number: model.get("listing").number, row: cursor });

  const draw = () => {
    const { rows, title, cursor: start } = model.get("listing");
    const headings = { ...HEADINGS, wanted: `${title} files` };
    const groups = {};
    options = rows.map(([label, kind, size], row) => {
      const option = make("div", "ckpt-file");
      Object.assign(option, { role: "option", id: `${id}-${row}`, ariaSelected: "false", title: label });
      const icon = make("i", `fa fa-${{ model: "cubes", wanted: "cube", other: "file-o" }[kind] ?? "folder"}`);
      option.append(Object.assign(icon, { ariaHidden: "true" }), make("span", "ckpt-file-name", label));
      option.append(make("span", "ckpt-muted", size));
      if (kind === "model") {
        const inside = make("span", "ckpt-file-inside", "Look inside");
        option.append(Object.assign(inside, { ariaHidden: "true", title: "List its files (Right arrow)" }));
      }
      if (!groups[kind]) {
        groups[kind] = Object.assign(make("div", `ckpt-files-${kind}`), { role: "group", ariaLabel: headings[kind] });
        if (kind !== "folder" || groups.model) groups[kind].append(make("div", "ckpt-files-heading", headings[kind]));
      }
      return groups[kind].appendChild(option);
    });
    list.removeAttribute("aria-activedescendant");
    list.replaceChildren(...(rows.length ? Object.values(groups) : [make("div", "ckpt-files-heading", "Empty folder")]));
    typed.text = "";
    moveTo(start);
  };

  const findTyped = (event) => {
    const text = (event.timeStamp - typed.at < TYPING_PAUSE_MS ? typed.text : "") + event.key.toLowerCase();
    typed = { text, at: event.timeStamp };
    const isRepeat = [...text].every((letter) => letter === text[0]); // which goes through the names with that letter
    const starts = ([label]) => label.toLowerCase().startsWith(isRepeat ? text[0] : text);
    const { rows } = model.get("listing");
    const next = rows.findIndex((row, at) => at >= cursor + isRepeat && starts(row));
    const found = next < 0 ? rows.findIndex(starts) : next;
    if (found >= 0) moveTo(found);
  };

  list.addEventListener("click", (event) => {
    const row = options.indexOf(event.target.closest(".ckpt-file"));
    if (row < 0 || event.detail > 1) return;
    moveTo(row);
    send(event.target.closest(".ckpt-file-inside") ? "inside" : "pick");
    ignoreRestOfDoubleClick();
  });
  list.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const steps = { ArrowUp: -1, ArrowDown: 1, PageUp: -PAGE, PageDown: PAGE, Home: -Infinity, End: Infinity };
    if (event.key in steps) moveTo(cursor + steps[event.key]);
    else if (event.key === "Enter") event.repeat || send("pick");
    else if (event.key === "ArrowRight") event.repeat || send("inside");
    else if (event.key === "Backspace") model.send({ kind: "up" });
    else if (event.key.length === 1) findTyped(event);
    else return;
    event.preventDefault();
    event.stopPropagation();
  });

  el.classList.add("ckpt-file-list");
  el.append(list);
  draw();
  model.on("change:listing", draw);
  return () => model.off("change:listing", draw);
}

const view = { render };
