// The widths of the columns, and names cut to fit theirs. paged.py sends this as one module with paged.js.

const PADDING = 11;
const SORT_ARROW = 8;
const NAME_EXTRAS = 20; // a slot's indent, or the sign for NaN or for an inferred owner
const WIDEST_COLUMN = 150;
const FONT_SIZES = [12, 11]; // the smaller is used if it saves a name from being cut
const WHOLE_NAME_SHARE = 0.6; // of the table's width: a name that needs no more is never cut for the storage columns
const LEAST_NAME_SHARE = { storage: 0.4, statistics: 0.25 };
const ruler = document.createElement("canvas").getContext("2d");

/** In the table's font, in which all digits are as wide as 0. */
function textWidth(text, font) {
  ruler.font = font;
  return ruler.measureText(text.replace(/\d/g, "0")).width;
}

function fitColumns(root, listing) {
  const family = getComputedStyle(root).fontFamily || "sans-serif";
  const fits = FONT_SIZES.map((size) => fitAt(size, family, root.clientWidth, listing));
  return fits.find((fit) => !fit.isTight && fit.total <= root.clientWidth) ?? fits.at(-1);
}

/** Each column is as wide as its longest text, and the name has the rest. Where that is too little, the table scrolls. */
function fitAt(size, family, room, { columns, longest, statistics, sort }) {
  const font = `${size}px ${family}`;
  const [names, ...others] = columns.map((column, index) => {
    const heading = textWidth(column, `600 ${font}`) + (column === sort ? SORT_ARROW : 0);
    return Math.ceil(Math.max(heading, ...longest[index].map((text) => textWidth(text, font)))) + PADDING;
  });
  const widths = others.map((width) => Math.min(width, WIDEST_COLUMN));
  const taken = widths.reduce((sum, width) => sum + width, 0);
  const share = LEAST_NAME_SHARE[statistics ? "statistics" : "storage"];
  const least = !statistics && names <= room * WHOLE_NAME_SHARE ? names : Math.min(names, room * share);
  const name = Math.floor(Math.max(room - taken, least));
  return { size, font, widths: [name, ...widths], total: name + taken, isTight: names > name };
}

/** A name loses the start that it shares with the others, and then its middle. Its end tells it from its neighbours. */
function fitName(name, room, font, commonStart) {
  const lead = commonStart && name.startsWith(commonStart) ? "…" : "";
  const letters = [...name.slice(lead ? commonStart.length : 0)];
  const keeping = (count) => {
    if (count === letters.length) return lead + letters.join("");
    const head = Math.floor(count * 0.4);
    return `${lead}${letters.slice(0, head).join("")}…${letters.slice(letters.length - count + head).join("")}`;
  };
  let count = Math.min(letters.length, Math.max(4, Math.floor(room / 3)));
  while (count > 4 && textWidth(keeping(count), font) > room) count--;
  return keeping(count);
}
