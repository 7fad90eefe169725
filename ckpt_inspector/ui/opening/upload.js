// The browser's half of upload.py. Progress and Cancel live here, so that they work while the kernel is busy.

const SILENCE_MS = 10_000;
const BUTTON = "jupyter-widgets jupyter-button widget-button";

function make(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function render({ model, el }) {
  const input = make("input", { type: "file", multiple: true, hidden: true });
  const title = "Send a checkpoint's files from this computer, together or one after the other";
  const button = make("button", { className: BUTTON, textContent: "Upload", title });
  button.prepend(make("i", { className: "fa fa-upload", ariaHidden: "true" }));
  const bar = make("progress", { ariaLabel: "Upload", hidden: true });
  const note = make("span", { className: "ckpt-muted", role: "status" });
  const cancel = make("button", { className: BUTTON, textContent: "Cancel", hidden: true });
  let files = [];
  let transfer = null;
  let silence;

  const send = (message, buffers) => {
    model.send({ ...message, transfer }, undefined, buffers);
    silence = setTimeout(() => (note.textContent = "The kernel does not answer. It may be busy."), SILENCE_MS);
  };
  const end = (message) => {
    clearTimeout(silence);
    if (document.activeElement === cancel) button.focus();
    [files, transfer, note.textContent, bar.hidden, cancel.hidden] = [[], null, message, true, true];
  };
  const giveUp = (message) => {
    send({ kind: "cancel" });
    end(message);
  };
  const total = (some) => some.reduce((sum, file) => sum + file.size, 0);

  const answer = async (message) => {
    if (message.transfer !== transfer) return; // a cancelled upload, or that of another view
    clearTimeout(silence);
    if (message.kind === "end") return end("");
    const [index, offset] = message.from;
    const file = files[index];
    bar.value = (total(files.slice(0, index)) + offset) / total(files);
    note.textContent = `Uploading: ${Math.floor(100 * bar.value)}%`;
    const piece = await file.slice(offset, offset + message.bytes).arrayBuffer().catch(() => null);
    if (message.transfer !== transfer) return;
    if (piece) send({ kind: "piece" }, [piece]);
    else giveUp(`The upload failed: the browser cannot read ${file.name}.`);
  };

  button.addEventListener("click", () => input.click());
  cancel.addEventListener("click", () => giveUp("The upload was cancelled."));
  input.addEventListener("change", () => {
    if (!input.files.length) return;
    end("Uploading…");
    [files, transfer] = [[...input.files], Math.random()];
    input.value = ""; // so that the same files can be chosen again
    [bar.value, bar.hidden, cancel.hidden] = [0, false, false];
    send({ kind: "begin", files: files.map((file) => [file.name, file.size]) });
  });

  el.classList.add("ckpt-upload");
  el.append(input, button, bar, note, cancel);
  model.on("msg:custom", answer);
  return () => model.off("msg:custom", answer);
}

const view = { render };
