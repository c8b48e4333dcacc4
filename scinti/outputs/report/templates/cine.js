/* global minutes, places */
const [film, frames, frame, level, time, black, play] = ["film", "frames", "frame", "level", "time", "black", "play"].map(
  (id) => document.getElementById(id),
);
const chart = document.querySelector(".chart svg");
let timer = null;

function show() {
  time.value = `${minutes[frame.value].toFixed(1)} min`;
  black.value = `${level.value} %`;
  frame.setAttribute("aria-valuetext", time.value);
  film.getContext("2d").drawImage(frames, 0, -film.height * frame.value);
  film.style.filter = `brightness(${level.max / level.value}) invert(1)`;
  chart.querySelector("[data-key=cursor]").setAttribute("transform", `translate(${places[frame.value]})`);
}

function advance() {
  frame.value = (Number(frame.value) + 1) % minutes.length;
  show();
}

function pauseAndShow() {
  playing(false);
  show();
}

function playing(on) {
  clearInterval(timer);
  timer = on ? setInterval(advance, 200) : null;
  play.textContent = on ? "Pause" : "Play";
}

function scrub(event) {
  if (!event.buttons) return;
  const x = new DOMPoint(event.clientX).matrixTransform(chart.getScreenCTM().inverse()).x;
  frame.value = Math.max(0, places.findLastIndex((place) => place <= x));
  pauseAndShow();
}

play.addEventListener("click", () => playing(!timer));
frame.addEventListener("input", pauseAndShow);
level.addEventListener("input", show);
chart.addEventListener("pointerdown", scrub);
chart.addEventListener("pointermove", scrub);
frames.decode().then(show);
