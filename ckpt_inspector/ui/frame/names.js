// Stock widgets put a tooltip on their outer element, and leave the control inside it with no name.

const CONTROLS = ".jupyter-widgets :is(input, select, textarea, [role=slider], .progress)";

function nameControls(root) {
  for (const icon of root.querySelectorAll("i.fa:not([aria-hidden])")) icon.setAttribute("aria-hidden", "true");
  for (const toggle of root.querySelectorAll(".widget-toggle-button")) toggle.ariaPressed = toggle.matches(".mod-active");
  for (const plot of root.querySelectorAll("img.widget-image:not([alt])")) {
    plot.alt = plot.closest(".ckpt-tensor") ? "Plot of the selected tensor" : "Plot of the comparison";
  }
  for (const control of root.querySelectorAll(CONTROLS)) {
    const widget = control.closest(".jupyter-widgets");
    if (widget.matches(".widget-html")) continue;
    const isLabelled = [...(control.labels ?? [])].some((label) => label.textContent.trim());
    const label = widget.querySelector(":scope > .widget-label");
    const hints = [label?.textContent.trim(), widget.title, label?.title, control.title, control.placeholder];
    const name = hints.find((hint) => hint && hint !== "null"); // which is how ipywidgets writes no tooltip
    if (isLabelled) control.ariaLabel = null;
    else if (name && control.ariaLabel !== name) control.ariaLabel = name;
  }
}
