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
    if (widget.matches(".widget-html") || [...(control.labels ?? [])].some((label) => label.textContent.trim())) continue;
    const label = widget.querySelector(":scope > .widget-label");
    const name = label?.textContent.trim() || widget.title || label?.title || control.title || control.placeholder;
    if (name && control.ariaLabel !== name) control.ariaLabel = name;
  }
}
