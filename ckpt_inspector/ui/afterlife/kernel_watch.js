// Goes by what the front end knows of the kernel, and not by whether it answers: a busy kernel does not.

const GONE = ["dead", "terminating", "restarting", "autorestarting"];

const view = {
  render({ model, el }) {
    const kernel = model.widget_manager?.kernel;
    if (!kernel) return undefined; // a front end that is not built on JupyterLab's
    model.on("change:copy", () => updateSavedCopy(model));
    updateSavedCopy(model);
    let isGone = false;
    const check = () => {
      isGone ||= kernel.isDisposed || GONE.includes(kernel.status);
      el.closest(".ckpt-inspector")?.toggleAttribute("data-ckpt-dead", isGone);
    };
    const signals = [kernel.statusChanged, kernel.disposed];
    for (const signal of signals) signal.connect(check);
    return () => signals.forEach((signal) => signal.disconnect(check));
  },
};
