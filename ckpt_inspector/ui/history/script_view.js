// The browser's half of script_view.py.

const BUTTON = "jupyter-widgets jupyter-button widget-button";

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

// navigator.clipboard is missing where Jupyter is served over plain HTTP from another machine, and this is not.
function copy(code) {
  getSelection().selectAllChildren(code);
  if (!document.execCommand("copy")) return "The browser refused. The script is selected: copy it with the keyboard.";
  getSelection().removeAllRanges();
  return "Copied.";
}

// A kernel can ask for a new cell only in its reply to a cell, and not when a widget is clicked. But in JupyterLab and
// Notebook 7 the widgets' manager holds the notebook's document, and each cell's element has its position.
function insertCell(notebook, el, source) {
  const position = Number(el.closest(".jp-Cell").dataset.windowedListIndex);
  notebook.sharedModel.insertCell(position + 1, { cell_type: "code", source, metadata: { trusted: true } });
  return "Inserted below this cell.";
}

function render({ model, el }) {
  const tools = make("div", { className: "ckpt-script-tools" });
  const note = make("span", { className: "ckpt-muted", role: "status" });
  const code = make("pre", { className: "ckpt-code", tabIndex: 0, role: "region", ariaLabel: "The session as Python" });
  const addButton = (textContent, className, act) => {
    const button = tools.appendChild(make("button", { className: `${BUTTON} ${className}`, textContent }));
    button.addEventListener("click", () => (note.textContent = act()));
  };
  addButton("Copy as Python", "", () => copy(code));
  const notebook = model.widget_manager.context?.model;
  if (notebook?.sharedModel?.insertCell) {
    addButton("Insert as cell", "ckpt-insert", () => insertCell(notebook, el, model.get("value").trimEnd()));
  }
  tools.append(note);

  const draw = () => ([code.textContent, note.textContent] = [model.get("value"), ""]);
  el.classList.add("ckpt-script-view");
  el.append(tools, code);
  draw();
  model.on("change:value", draw);
  return () => model.off("change:value", draw);
}

const view = { render };
