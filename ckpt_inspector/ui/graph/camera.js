// Which part of a scene is in view.

const MAX_SCALE = 2.5;
const READABLE_SCALE = 0.62;
const START_SCALE = 0.8; // the least for a graph that cannot be shown whole
// Kept clear at the start and when fitting, for the tools at the left and the commands below.
const CLEAR = { side: 30, top: 10, bottom: 24 };

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

// The scene's point (x, y) is at the top centre of the view, so that resizing keeps the graph centred.
class Camera {
  x = 0;
  y = 0;
  scale = 1;
  width = 0;
  height = 0;

  get left() {
    return this.x - this.width / 2 / this.scale;
  }

  // In screen coordinates, which stay small: SVG's floats are too coarse for a graph millions of pixels tall.
  toX = (x) => (x - this.left) * this.scale;
  toY = (y) => (y - this.y) * this.scale;

  pointAt(screenX, screenY) {
    return [this.left + screenX / this.scale, this.y + screenY / this.scale];
  }

  sees({ x, y, width, height }) {
    if (this.toY(y) > this.height || this.toY(y + height) < 0) return false;
    return this.toX(x) <= this.width && this.toX(x + width) >= 0;
  }

  seesAllOf({ x, y, width, height }) {
    if (this.toY(y) < 0 || this.toY(y + height) > this.height) return false;
    return this.toX(x) >= 0 && this.toX(x + width) <= this.width;
  }

  fittingScale(scene) {
    const [width, height] = [this.width - CLEAR.side, this.height - CLEAR.top - CLEAR.bottom];
    return Math.min(Math.max(width, 1) / scene.width, Math.max(height, 1) / scene.height, 1);
  }

  centreOn({ x = 0, y = 0, width, height }) {
    this.x = x + width / 2;
    this.y = y + height / 2 - this.height / 2 / this.scale;
  }

  fit(scene) {
    this.scale = this.fittingScale(scene);
    this.centreOn(scene);
    this.pan(-CLEAR.side / 2, (CLEAR.bottom - CLEAR.top) / 2);
  }

  // The whole graph if it can be read, and otherwise its first input, with what follows it if that fits across.
  start(scene) {
    if (this.fittingScale(scene) >= READABLE_SCALE) return this.fit(scene);
    const first = scene.cards[scene.start];
    const near = scene.cards.filter((card) => card.y >= first.y && card.y < first.y + this.height);
    const left = near.reduce((least, card) => Math.min(least, card.x), Infinity);
    const right = near.reduce((most, card) => Math.max(most, card.x + card.width), -Infinity);
    const across = (this.width - 2 * CLEAR.side) / (right - left);
    this.scale = clamp(across, START_SCALE, 1);
    // If not, the view leans towards its first consumer, as far as keeps the input in view.
    const slack = Math.max((this.width / 2 - 2 * CLEAR.side) / this.scale - first.width / 2, 0);
    const towards = middleX(first.targets[0] ?? first) - middleX(first);
    this.x = across >= START_SCALE ? (left + right) / 2 : middleX(first) + clamp(towards, -slack, slack);
    this.y = first.y - (CLEAR.top + 6) / this.scale;
  }

  reveal(card) {
    if (this.scale >= READABLE_SCALE && this.seesAllOf({ ...card, height: card.height + CLEAR.bottom / this.scale })) return;
    if (this.scale < READABLE_SCALE) this.scale = 1;
    this.centreOn(card);
  }

  // Moves no more than it takes to show a card with a margin.
  follow(card, margin = 44) {
    if (this.scale < READABLE_SCALE) return this.reveal(card);
    const excess = (start, end, room) => Math.min(start - margin, Math.max(end + margin - room, 0));
    this.pan(
      excess(this.toX(card.x), this.toX(card.x + card.width), this.width),
      excess(this.toY(card.y), this.toY(card.y + card.height), this.height),
    );
  }

  pan(screenX, screenY) {
    this.x += screenX / this.scale;
    this.y += screenY / this.scale;
  }

  zoom(factor, scene, screenX = this.width / 2, screenY = this.height / 2) {
    const [x, y] = this.pointAt(screenX, screenY);
    this.scale = clamp(this.scale * factor, Math.min(this.fittingScale(scene), 0.5), MAX_SCALE);
    this.pan(this.toX(x) - screenX, this.toY(y) - screenY);
  }

  // The middle of the view never leaves the graph, so it cannot be lost.
  confine(scene) {
    const half = this.height / 2 / this.scale;
    this.x = clamp(this.x, 0, scene.width);
    this.y = clamp(this.y, -half, scene.height - half);
  }
}
