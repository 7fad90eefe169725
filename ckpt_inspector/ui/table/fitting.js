// The widths of the columns, and names cut to fit theirs. paged.py sends this as one module with paged.js.

const PADDING = 12;
const SORT_ARROW = 8;
const NAME_EXTRAS = 20; // a slot's indent, or the sign for NaN
const WIDEST_COLUMN = 150;
const LEAST_NAME_SHARE = { storage: 0.56, statistics: 0.36 };
const ruler = document.createElement("canvas").getContext("2d");

/** In the table's font, in which all digits are as wide as 0. */
function textWidth(text, weight = 400) {
  ruler.font = `${weight} 12px ${ruler.family}`;
  return ruler.measureText(text.replace(/\d/g, "0")).width;
}

/** Each column is as wide as its longest text, and the name has the rest. Where that is too little, the table scrolls. */
function fitColumns(root, { columns, longest, statistics }) {
  ruler.family = getComputedStyle(root).fontFamily || "sans-serif";
  const [names, ...others] = columns.map((column, index) => {
    const cells = longest[index].map((text) => textWidth(text));
    return Math.ceil(Math.max(textWidth(column, 600) + SORT_ARROW, ...cells)) + PADDING;
  });
  const widths = others.map((width) => Math.min(width, WIDEST_COLUMN));
  const taken = widths.reduce((sum, width) => sum + width, 0);
  const least = root.clientWidth * LEAST_NAME_SHARE[statistics ? "statistics" : "storage"];
  const name = Math.floor(Math.max(root.clientWidth - taken, Math.min(names + NAME_EXTRAS, least)));
  return { widths: [name, ...widths], total: name + taken, isTight: names > name };
}

/** A name loses the start that it shares with the others, and then its middle. Its end tells it from its neighbours. */
function fitName(name, room, commonStart) {
  const lead = commonStart && name.startsWith(commonStart) ? "…" : "";
  const letters = [...name.slice(lead ? commonStart.length : 0)];
  const keeping = (count) => {
    if (count === letters.length) return lead + letters.join("");
    const head = Math.floor(count * 0.4);
    return `${lead}${letters.slice(0, head).join("")}…${letters.slice(letters.length - count + head).join("")}`;
  };
  let count = Math.min(letters.length, Math.max(4, Math.floor(room / 3)));
  while (count > 4 && textWidth(keeping(count)) > room) count--;
  return keeping(count);
}
