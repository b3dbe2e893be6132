// Polls the daemon and fills in the page. Its text goes in as textContent, never as markup.

import { Picture } from "./picture.js";

const POLL_MS = 1000;
const PATIENCE_MS = 10_000;
const RATE_LOOKS = 5;
const ACCURACY_LOOKS = 30;
const PALETTE = ["#2f7de1", "#ee8434", "#1fa884", "#d6456b", "#8e63d4", "#c9a400", "#27a9c9", "#96684a"];
const NOTHING = "–";

const find = (selector) => document.querySelector(selector);
const picture = new Picture(find("canvas"));

const count = (n) => Math.round(n).toLocaleString("en");
const percent = (share, digits = 1) =>
  Number.isFinite(share) ? `${(100 * share).toFixed(digits)}%` : NOTHING;
const sum = (values) => values.reduce((total, value) => total + value, 0);
const answered = (moment) => moment.confident + moment.uncertain + moment.novel;
const colourOf = (place) => PALETTE[place] ?? `oklch(0.66 0.15 ${place * 137.5})`;

// For each moment but the first, how much each total grew over the last few.
function growth(history, looks) {
  return history.slice(1).map((now, place) => {
    const then = history[Math.max(0, place + 1 - looks)];
    return Object.fromEntries(Object.keys(now).map((key) => [key, now[key] - then[key]]));
  });
}

function showTile(id, figure, note, series, leastTop) {
  find(`#${id} b`).textContent = figure;
  find(`#${id} small`).textContent = note;
  const top = Math.max(leastTop, ...series.filter(Number.isFinite));
  const points = series.flatMap((value, x) => (Number.isFinite(value) ? [[x, 1 - value / top]] : []));
  const ground = points.length ? [[points.at(-1)[0], 1], [points[0][0], 1]] : [];
  const svg = find(`#${id} svg`);
  svg.setAttribute("viewBox", `0 0 ${Math.max(1, series.length - 1)} 1`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.replaceChildren(shape("polygon", [...points, ...ground]), shape("polyline", points));
}

function shape(kind, points) {
  const element = document.createElementNS(find("svg").namespaceURI, kind);
  element.setAttribute("points", points.join(" "));
  return element;
}

function showTiles({ history, accuracy, state }) {
  const now = history.at(-1);
  if (!now) return;
  const steps = growth(history, RATE_LOOKS);
  const rates = steps.map((step) => answered(step) / step.seconds);
  showTile("throughput", `${count(rates.at(-1) || 0)}/s`, `${count(answered(now))} answered`, rates, 1);
  showTile("lag", count(now.lag), "records waiting", history.map((moment) => moment.lag), 100);
  for (const [status, note] of [["uncertain", "between classes"], ["novel", "far from all classes"]]) {
    const shares = steps.map((step) => step[status] / answered(step));
    showTile(status, percent(shares.at(-1)), note, shares, 0.1);
  }
  const events = growth(history, 1).map((step) => step.drift_events);
  showTile("drift", count(now.drift_events), "since this start", events, 1);
  const scores = growth(history, ACCURACY_LOOKS).map((step) => step.right / step.taught);
  showTile("accuracy", percent(accuracy.all?.share), accuracyNote(accuracy, state), scores, 1);
}

function accuracyNote({ all, random }, state) {
  if (!all) return state === "following" ? "scored by the leader" : "no true labels yet";
  const note = `on ${count(all.labels)} true labels`;
  return random ? `${note}; ${percent(random.share)} on ${count(random.labels)} random` : note;
}

// Rows are kept and refilled, so that a selection or a tooltip outlives a poll.
function fillTable(id, rows) {
  const body = find(`#${id} tbody`);
  while (body.rows.length > rows.length) body.deleteRow(-1);
  return rows.map((texts, place) => {
    const row = body.rows[place] ?? body.insertRow();
    texts.forEach((text, column) => {
      const cell = row.cells[column] ?? row.insertCell();
      if (cell.textContent !== text) cell.textContent = text;
    });
    row.cells[0].title = texts[0];
    return row;
  });
}

function showClasses({ classes, capacity, points }) {
  const total = sum(classes.map((one) => one.recent));
  const held = (one) => one.anchors + one.self_labelled;
  const rows = fillTable("classes", classes.map((one) => [
    one.label,
    percent(one.recent / total, 0),
    `${count(held(one))} (${count(one.anchors)})`,
    one.displacement?.toFixed(1) ?? NOTHING,
    percent(one.precision, 0),
    percent(one.recall, 0),
  ]));
  rows.forEach((row, place) => {
    row.style.setProperty("--colour", colourOf(place));
    row.style.setProperty("--share", percent(classes[place].recent / total || 0));
  });
  find("#held").textContent = capacity ? `${count(sum(classes.map(held)))} of ${count(capacity)}` : "";
  picture.show(points, new Map(classes.map((one, place) => [one.label, colourOf(place)])));
}

function showState(state) {
  if (find("#state").className === state) return;
  Object.assign(find("#state"), { textContent: state, className: state });
}

function show(status) {
  document.title = `${status.name} · Cercano`;
  find("#name").textContent = status.name;
  const facts = [status.model !== null && `model ${status.model}`, status.learning === false && "frozen"];
  find("#model").textContent = facts.filter(Boolean).join(" · ");
  showState(status.state);
  showTiles(status);
  showClasses(status);
  const causes = Object.entries(status.dead_letters).map(([cause, n]) => [cause, count(n)]);
  fillTable("dead-letters", causes.length ? causes : [["none", ""]]);
}

async function poll() {
  if (document.hidden) return;
  const status = await fetch("status.json", { signal: AbortSignal.timeout(PATIENCE_MS) })
    .then((response) => response.json())
    .catch(() => showState("unreachable"));
  if (status) show(status);
}

for (;;) {
  await poll();
  await new Promise((resolve) => setTimeout(resolve, POLL_MS));
}
