// A reloaded page has forgotten which output the kernel's updates are for, so the saved copy is updated from here.

async function updateSavedCopy(proxy) {
  const model = await proxy.widget_manager?.get_model(proxy.get("own_id"));
  for (const each of await Promise.all(Object.values(model?.views ?? {}))) {
    await each.displayed;
    let area = each.luminoWidget;
    while (area && !area.hasClass("jp-OutputArea")) area = area.parent;
    const { mark, data } = model.get("copy");
    for (let index = 0; mark && index < (area?.model.length ?? 0); index++) {
      const html = String(area.model.get(index).data["text/html"]);
      if (html.includes(mark) && html !== data["text/html"]) {
        area.model.set(index, { output_type: "display_data", data, metadata: {} });
      }
    }
  }
}
