// The prototypes on a canvas, with the path of each class's centre.

const MARGIN = 14;
const PATH_STEPS = 24;
const STEP = 0.01; // of the frame: a path grows by distance, so that slow drift shows as well as fast
const MOST_NAMES = 12;
const NAME_END = 12; // characters kept at each end of a long name
const SHRINK = 0.01; // of the slack, at each picture: a frame that followed closely would hide drift

export class Picture {
  #canvas;
  #points = [];
  #colours = new Map();
  #paths = new Map();
  #frame;

  constructor(canvas) {
    this.#canvas = canvas;
    new ResizeObserver(() => this.#draw()).observe(canvas);
  }

  // After a gap, a path from the last picture to the next would be made up.
  clear() {
    [this.#points, this.#paths, this.#frame] = [[], new Map(), undefined];
    this.#canvas.getContext("2d").reset();
  }

  show(points, colours) {
    if (!points.length) return this.clear();
    this.#points = points.map(([x, y, label, anchor]) => ({ x, y, label, anchor }));
    this.#colours = colours;
    this.#frame = ["x", "y"].map((axis, i) => eased(this.#frame?.[i], extent(this.#points, axis)));
    const step = STEP * Math.hypot(...this.#frame.map(([low, high]) => high - low));
    const classes = [...Map.groupBy(this.#points, (point) => point.label)];
    this.#paths = new Map(
      classes.map(([label, own]) => [label, extended(this.#paths.get(label), centre(own), step)]),
    );
    this.#draw();
  }

  #draw() {
    if (!this.#frame) return;
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    this.#canvas.width = width * devicePixelRatio;
    this.#canvas.height = height * devicePixelRatio;
    const pen = this.#canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    const [[left, right], [low, high]] = this.#frame;
    // One scale for both axes, so that what looks near is near.
    const scale = Math.min((width - 2 * MARGIN) / (right - left), (height - 2 * MARGIN) / (high - low));
    const place = ({ x, y }) => [
      width / 2 + (x - (left + right) / 2) * scale,
      height / 2 - (y - (low + high) / 2) * scale,
    ];
    const colour = (label) => this.#colours.get(label) ?? "gray";
    const { color: ink, backgroundColor: paper } = getComputedStyle(this.#canvas.parentElement);

    for (const point of this.#points) {
      pen.fillStyle = colour(point.label);
      (point.anchor ? diamond : dot)(pen, ...place(point), ink);
    }
    pen.globalAlpha = 1;
    pen.lineJoin = pen.lineCap = "round";
    pen.font = "600 13px system-ui, sans-serif";
    pen.textAlign = "center";
    for (const [label, path] of this.#paths) {
      pen.beginPath();
      for (const step of path) pen.lineTo(...place(step));
      stroke(pen, paper, 5);
      stroke(pen, colour(label), 2);
    }
    if (this.#paths.size > MOST_NAMES) return;
    const short = [...this.#paths.keys()].map(shortened);
    const nameOf = new Set(short).size === short.length ? shortened : (label) => label;
    for (const [label, path] of this.#paths) {
      const [x, y] = place(path.at(-1));
      Object.assign(pen, { strokeStyle: paper, lineWidth: 4, fillStyle: ink });
      pen.strokeText(nameOf(label), x, y - 8, width / 2);
      pen.fillText(nameOf(label), x, y - 8, width / 2);
    }
  }
}

function shortened(label) {
  return label.length > 2 * NAME_END + 1 ? `${label.slice(0, NAME_END)}…${label.slice(-NAME_END)}` : label;
}

function centre(points) {
  const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  return { x: mean("x"), y: mean("y") };
}

function extended(path, goal, step) {
  if (!path) return [goal];
  const last = path.at(-1);
  const steps = Math.floor(Math.hypot(goal.x - last.x, goal.y - last.y) / step);
  const along = (axis, i) => last[axis] + ((goal[axis] - last[axis]) * (i + 1)) / steps;
  const added = Array.from({ length: steps }, (_, i) => ({ x: along("x", i), y: along("y", i) }));
  return [...path, ...added].slice(-PATH_STEPS);
}

// The few farthest points may fall outside, lest one of them squeeze all the rest.
function extent(points, axis) {
  const values = points.map((point) => point[axis]).sort((a, b) => a - b);
  const spared = Math.floor(values.length / 500);
  return [values[spared] - 1e-3, values.at(-1 - spared) + 1e-3];
}

function eased(before, [low, high]) {
  const [from, to] = before ?? [low, high];
  return [Math.min(low, from + SHRINK * (low - from)), Math.max(high, to + SHRINK * (high - to))];
}

function dot(pen, x, y) {
  pen.globalAlpha = 0.55;
  pen.beginPath();
  pen.arc(x, y, 2.6, 0, 2 * Math.PI);
  pen.fill();
}

function diamond(pen, x, y, ink) {
  pen.globalAlpha = 0.9;
  pen.beginPath();
  for (const [dx, dy] of [[0, -4], [4, 0], [0, 4], [-4, 0]]) pen.lineTo(x + dx, y + dy);
  pen.closePath();
  pen.fill();
  stroke(pen, ink, 0.8);
}

function stroke(pen, strokeStyle, lineWidth) {
  Object.assign(pen, { strokeStyle, lineWidth }).stroke();
}
