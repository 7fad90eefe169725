// The browser's half of bridge.py. It asks for one chunk at a time, so the kernel never holds more than one.

function save(name, parts) {
  const url = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}

const view = {
  initialize({ model }) {
    let file = null;
    model.on("msg:custom", (message, buffers) => {
      if (message.kind === "offer") {
        file = { transfer: message.transfer, name: message.name, offset: 0, parts: [] };
      } else if (message.transfer !== file?.transfer || message.offset !== file.offset) {
        return; // a reply to another window on the same kernel
      } else if (buffers?.[0]?.byteLength) {
        file.parts.push(new Blob([buffers[0]]));
        file.offset += buffers[0].byteLength;
      } else {
        save(file.name, file.parts);
        file = null;
        return;
      }
      model.send({ kind: "read", transfer: file.transfer, offset: file.offset });
    });
  },
  render({ model }) {
    model.send({ kind: "ready" });
  },
};
