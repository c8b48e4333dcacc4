// One study on the screen, and its changes. The server saves each before it answers with the study as it then is.
import { decoded, encoded, paint, Viewer } from "./viewer.js";
import * as worklist from "./worklist.js";

const $ = (id) => document.getElementById(id);
const { element } = worklist;
const viewer = new Viewer($("canvas"), (panel, before) => edit(panel, panel.labels, before));
let [study, film, current, undo, order, timer] = [null, null, 0, [], [], null];
let [queue, waiting] = [Promise.resolve(), 0];

function say(text) {
  Object.assign($("message"), { textContent: text, hidden: !text });
}

async function call(path, name, body) {
  const query = new URLSearchParams({ study: name, reader: $("reader").value, ...($("blind").checked && { blind: 1 }) });
  const options = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const answer = await fetch(`api/${path}?${query}`, options).catch(() => null);
  if (answer?.ok) return answer.json();
  const lost = "scinti review does not answer, so this was not saved. Start it again: all earlier work is kept.";
  throw new Error((await answer?.json().catch(() => null))?.error ?? lost);
}

// Requests go one after another, so that each change builds on the revision that the one before gave.
function inTurn(step) {
  document.body.classList.toggle("busy", ++waiting > 0);
  queue = queue
    .then(step)
    .catch((error) => say(error.message))
    .finally(() => document.body.classList.toggle("busy", --waiting > 0));
  return queue;
}

function change(kind, body, then = () => {}) {
  const { name } = study;
  return inTurn(async () => {
    if (study.name !== name) return;
    say("");
    try {
      receive(await call(kind, name, { ...body, revision: study.revision }), kind === "image");
    } catch (error) {
      undo = [];
      await call("study", name).then(receive, () => {});
      throw error;
    }
    history.replaceState(null, "", worklist.link(study.name)); // A correction can rename a study.
    worklist.update();
    then();
  });
}

function edit(panel, labels, before = panel.labels.slice()) {
  undo.push({ region: panel.name, labels: panel.edited ? encoded(before) : null });
  panel.edited = Boolean(labels);
  change("region", { region: panel.name, labels: labels && encoded(labels) });
}

function receive(data, withForms = true) {
  // While further strokes wait their turn, the outlines here are newer than the server's.
  const drawing = study?.name === data.name && (waiting > 1 || viewer.stroke) && !withForms;
  for (const panel of data.panels) {
    Object.assign(panel, { pixels: new Uint16Array(decoded(panel.image).buffer), labels: panel.labels && decoded(panel.labels) });
  }
  const open = study?.name === data.name ? [...document.querySelectorAll("#forms details[open]")].map((details) => details.id) : [];
  study = { ...data, panels: drawing ? study.panels : data.panels };
  if (data.film) film = { ...data.film, pixels: new Uint16Array(decoded(data.film.image).buffer) };
  for (const part of ["chart", "numbers", ...(withForms ? ["forms"] : [])]) $(part).innerHTML = data.html[part];
  for (const id of open) $(id)?.setAttribute("open", "");
  $("heading").replaceChildren(`${data.name} `, element("span", data.status, `status ${data.status}`), element("span", ` ${data.title}`, "small"));
  $("withdraw").hidden = !data.decided;
  $("cine").hidden = !film;
  $("frame").max = film ? film.minutes.length - 1 : 0;
  drawStrip();
}

function drawStrip() {
  current = Math.max(Math.min(current, study.panels.length - 1), 0);
  const buttons = study.panels.map((panel, k) => {
    const button = element("button", "", panel.flags.some((flag) => flag.review) ? "review" : "");
    button.append(element("canvas"), panel.name.replaceAll("-", " ") + (panel.edited ? " ✎" : ""));
    button.addEventListener("click", () => select(k));
    return button;
  });
  $("strip").replaceChildren(...buttons);
  buttons.forEach((button, k) => paint(button.firstChild, study.panels[k]));
  show();
}

function select(k) {
  current = (k + study.panels.length) % study.panels.length;
  $("frame").value = -1;
  show(playing(false));
}

function show() {
  const [panel, frame] = [study.panels[current], Number($("frame").value)];
  [...$("strip").children].forEach((button, k) => (button.ariaCurrent = k === current));
  const onFilm = film && frame >= 0 && panel?.acquisition === study.panels[0].acquisition;
  const size = panel ? panel.rows * panel.columns : 0;
  const others = study.panels.filter((other) => other !== panel && other.labels && other.acquisition === panel.acquisition);
  viewer.show(panel, others, onFilm ? film.pixels.subarray(frame * size, (frame + 1) * size) : undefined);
  $("time").value = onFilm ? `${film.minutes[frame].toFixed(1)} min` : "Summed";
  document.querySelector(".cursor")?.setAttribute("transform", `translate(${onFilm ? film.places[frame] : -10})`);
  $("image-flags").replaceChildren(...(panel?.flags ?? []).map((flag) => element("li", flag.message, flag.review ? "review" : "note")));
  $("sides").hidden = !panel?.sided;
  [$("undo").disabled, $("automatic").disabled] = [!undo.length, !panel?.edited];
}

function playing(on) {
  clearInterval(timer);
  timer = on && film ? setInterval(() => show(($("frame").value = (Number($("frame").value) + 1) % film.minutes.length)), 180) : null;
  $("play").textContent = timer ? "Pause" : "Play";
}

function route() {
  const name = decodeURIComponent(location.hash.slice(1));
  // The order is fixed on leaving the list, so that signing a study off does not reshuffle what comes next.
  if (!$("worklist").hidden) order = worklist.listed().map((row) => row.study);
  playing(false);
  inTurn(async () => {
    say("");
    const data = name && (await call("study", name));
    [$("worklist").hidden, $("study").hidden] = [Boolean(name), !name];
    if (!name) return worklist.draw($("heading").replaceChildren());
    [film, undo, viewer.pan, $("frame").value, $("comment").value, $("facts").scrollTop] = [null, [], [0, 0], -1, "", 0];
    current = Math.max(data.panels.findIndex((panel) => panel.flags.some((flag) => flag.review)), 0);
    receive(data);
    (document.querySelector("#reading input") ?? document.activeElement).focus();
  });
}

function step(by) {
  const next = order[order.indexOf(study.name) + by];
  location.hash = next ? worklist.link(next) : "";
}

function sign(decision) {
  if (!$("reader").value.trim()) return $("reader").focus(say("Enter your name first."));
  change("sign", { decision, comment: $("comment").value }, () => decision && step(1));
}

const clicks = {
  accept: () => sign("accepted"),
  reject: () => sign("rejected"),
  withdraw: () => sign(""),
  next: () => step(1),
  previous: () => step(-1),
  play: () => playing(!timer),
  automatic: () => edit(study.panels[current], null),
  undo: () => change("region", undo.pop()),
};
for (const [id, action] of Object.entries(clicks)) $(id).addEventListener("click", action);
for (const id of ["low", "high", "scale", "outlines"]) $(id).addEventListener("input", drawStrip);
for (const id of ["zoom", "tools"]) $(id).addEventListener("input", () => viewer.draw());
$("frame").addEventListener("input", () => show(playing(false)));
$("blind").addEventListener("change", () => route(sessionStorage.setItem("blind", $("blind").checked ? "yes" : "")));
$("reader").addEventListener("change", () => {
  localStorage.setItem("reader", $("reader").value);
  if ($("blind").checked) route();
});

for (const kind of ["pointerdown", "pointermove"]) {
  $("chart").addEventListener(kind, (event) => {
    if (!event.buttons || !film) return;
    const { x } = new DOMPoint(event.clientX).matrixTransform($("chart").querySelector("svg").getScreenCTM().inverse());
    $("frame").value = Math.max(0, film.places.findLastIndex((place) => place <= x));
    show(playing(false));
  });
}

$("forms").addEventListener("change", ({ target }) => {
  const cells = { [target.name]: target.type === "checkbox" ? (target.checked ? "yes" : "") : target.value };
  const index = target.closest(".image")?.dataset.index;
  change(index ? "image" : "settings", { index, cells }, () => index && route());
});

$("numbers").addEventListener("submit", (event) => {
  event.preventDefault();
  const inputs = [...event.target.querySelectorAll("input")];
  change("reading", { cells: Object.fromEntries(inputs.map((input) => [input.name, input.value])) });
});

const nudged = (id, steps) => () => $(id).dispatchEvent(new Event("input", { bubbles: true }), $(id).stepUp(steps));
const keys = {
  ArrowRight: () => select(current + 1),
  ArrowLeft: () => select(current - 1),
  Enter: () => viewer.closePolygon(),
  Escape: () => (viewer.corners.length ? viewer.draw((viewer.corners = [])) : (location.hash = "")),
  c: () => drawStrip(($("scale").selectedIndex = ($("scale").selectedIndex + 1) % $("scale").length)),
  m: () => $("comment").focus(),
  "[": nudged("size", -1),
  "]": nudged("size", 1),
  "-": nudged("zoom", -20),
  "+": nudged("zoom", 20),
  ",": nudged("frame", -1),
  ".": nudged("frame", 1),
};

addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (target.matches("input:not([type=radio], [type=checkbox], [type=range]), select")) {
    if (key === "Escape" || (key === "Enter" && !target.form)) target.blur();
    return;
  }
  const native = target.matches("button, a, summary, input") && [" ", "Enter"].includes(key) && !viewer.corners.length;
  const sliding = target.matches("[type=range]") && key.startsWith("Arrow");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const shortcut = [...document.querySelectorAll("#study [data-key]")].find((each) => each.dataset.key === (modified ? key === "z" && "u" : key));
  const inList = key === "/" && (() => $("search").focus());
  const action = $("study").hidden ? inList : shortcut ? () => shortcut.click() : !modified && keys[key];
  if (!action || native || sliding) return;
  event.preventDefault();
  action();
});

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
addEventListener("hashchange", route);
[$("reader").value, $("blind").checked] = [localStorage.getItem("reader") ?? "", Boolean(sessionStorage.getItem("blind"))];
await worklist.update();
route();
setInterval(() => worklist.update().catch(() => {}), 1000);
