// Going from box to box by keyboard, and saying where that is.

const KEYBOARD_HELP =
  "Up and down arrows follow edges, left and right go to neighbours. Enter folds, unfolds or opens, and Backspace " +
  "goes back. Space selects. I and C trace inputs and consumers. Shift and arrows pan, plus and minus zoom.";

// What is asked of `GraphPane._pressed`.
const CARD_ACTIONS = new Map([
  ["Enter", "activate"],
  [" ", "select"],
  ["Backspace", "back"],
  ["i", "inputs"],
  ["c", "consumers"],
  ["Escape", "untrace"],
]);
const DIRECTIONS = new Set(["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"]);

const middleX = (card) => card.x + card.width / 2;
const middleY = (card) => card.y + card.height / 2;

function nearest(cards, x, y, verticalWeight = 1) {
  const distance = (card) => Math.abs(middleX(card) - x) + verticalWeight * Math.abs(middleY(card) - y);
  return cards.reduce((best, card) => (best && distance(best) <= distance(card) ? best : card), null);
}

// Where the keyboard starts: on the first input if that is in view.
function centralCard(scene, camera) {
  const start = scene.cards[scene.start];
  return camera.sees(start) ? start : nearest(scene.cards, ...camera.pointAt(camera.width / 2, camera.height / 2));
}

// Sideways, a box of the same row comes first, and any other will do, so that unconnected parts can be reached.
function neighbour(scene, from, key) {
  const [x, y] = [middleX(from), middleY(from)];
  if (key === "ArrowUp" || key === "ArrowDown") return nearest(key === "ArrowUp" ? from.sources : from.targets, x, y) ?? from;
  const beside = scene.cards.filter((card) =>
    key === "ArrowLeft" ? card.x + card.width <= from.x : card.x >= from.x + from.width,
  );
  const level = beside.filter((card) => card.y < from.y + from.height && from.y < card.y + card.height);
  return nearest(level.length ? level : beside, x, y, 4) ?? from;
}

function describe(card, selection, { shapeLabels, marks }) {
  const { index } = card;
  const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const badge = marks.badges.get(index);
  const parts = [
    card.title.replace(/^\+ /, "Folded scope "),
    card.settings,
    card.subtitle,
    `${counted(card.sources.length, "input")}, ${counted(card.targets.length, "consumer")}`,
    shapeLabels.labels[index] && `shape ${shapeLabels.labels[index]}`,
    shapeLabels.failed.has(index) && "cannot take its inputs",
    badge && `${counted(badge.count, "finding")}, at worst ${badge.severity}`,
    marks.changed.has(index) && "changed",
    marks.chosen.has(index) && "new output",
    marks.dims(index) && "not on the trace",
    selection.cards?.includes(index) && "selected",
  ];
  return parts.filter(Boolean).join(". ");
}
