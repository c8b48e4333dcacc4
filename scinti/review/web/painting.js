// Draws one image on a canvas, with its contours, caption and sides.
const FULL_SCALE = 3; // The images' top, over the organs' level.
const SCALES = [(v) => [v, v, v], (v) => [1 - v, 1 - v, 1 - v], (v) => [3 * v, 3 * v - 1, 3 * v - 2]];
const INVERTED = 1;
const DASHES = { "-": [], "--": [6, 3], ":": [1.5, 3], "-.": [7, 3, 1.5, 3] };
export const [RIGHT, LEFT, ALERT, INK, CHOSEN] = ["#c85200", "#0072b2", "#b0168c", "#1a1a1a", "#ffd54a"];
const [NEUTRAL, REVERSE] = ["#555555", "#1b7837"];
const ON_BLACK = {
  [RIGHT]: "#ff9f45",
  [LEFT]: "#56b4e9",
  [ALERT]: "#ff4fd0",
  [INK]: "#f0f0f0",
  [NEUTRAL]: "#a8b0ba",
  [REVERSE]: "#2fb457",
};

// A quotient runs from green, through the background at 1, to purple where perfusion is lacking.
function quotientColour(level, inverted) {
  const [strength, mismatch] = [Math.abs(2 * level - 1), level > 0.5];
  if (inverted) return (mismatch ? [0.43, 0.08, 0.51] : [0, 0.35, 0.2]).map((part) => 1 + strength * (part - 1));
  return (mismatch ? [0.85, 0.35, 1] : [0.2, 0.85, 0.45]).map((part) => strength * part);
}

function bitmap({ pixels, rows, columns, quotient }, { low, high, scale }) {
  const colour = (level) => (quotient ? quotientColour(level, scale === INVERTED) : SCALES[scale](level));
  const bytes = Array.from({ length: 256 }, (_, level) => [...colour(level / 255).map((part) => 255 * part), 255]);
  const palette = new Uint32Array(Uint8ClampedArray.from(bytes.flat()).buffer);
  const [gain, offset] = quotient ? [1, 0] : [FULL_SCALE / Math.max(high - low, 0.01), low / Math.max(high - low, 0.01)];
  const coloured = Uint32Array.from(pixels, (pixel) => palette[Math.round(255 * Math.min(Math.max((pixel / 65535) * gain - offset, 0), 1))]);
  const canvas = new OffscreenCanvas(columns, rows);
  canvas.getContext("2d").putImageData(new ImageData(new Uint8ClampedArray(coloured.buffer), columns), 0, 0);
  return canvas;
}

// The line along which a field passes one half, by marching squares. The centres of pixels lie at halves.
export function contour(field, columns) {
  const [path, rows] = [new Path2D(), field.length / columns];
  const at = (x, y) => (x < 0 || y < 0 || x >= columns || y >= rows ? 0 : field[y * columns + x]) - 0.5001;
  for (let y = -1; y < rows; y++) {
    for (let x = -1; x < columns; x++) {
      const values = [at(x, y), at(x + 1, y), at(x + 1, y + 1), at(x, y + 1)];
      if (values.every((value) => value > 0 === values[0] > 0)) continue;
      const corners = [[x, y], [x + 1, y], [x + 1, y + 1], [x, y + 1]];
      const crossings = corners.flatMap((from, k) => {
        const [to, a, b] = [corners[(k + 1) % 4], values[k], values[(k + 1) % 4]];
        return a > 0 === b > 0 ? [] : [from.map((start, axis) => start + 0.5 + ((to[axis] - start) * a) / (a - b))];
      });
      crossings.forEach((point, k) => (k % 2 ? path.lineTo(...point) : path.moveTo(...point)));
    }
  }
  return path;
}

// The outline of one label, with its corners rounded. A single pixel still shows.
export function outline(labels, label, columns) {
  const field = new Float32Array(labels.length);
  labels.forEach((own, k) => {
    if (own !== label) return;
    field[k] += 0.52;
    for (const row of [-columns, 0, columns]) {
      for (const step of [-1, 0, 1]) if (row || step) field[k + row + step] += 0.06;
    }
  });
  return contour(field, columns);
}

// Returns the transform from the image's pixels to the canvas's. `look` is what the reviewer has set for all images.
export function paint(canvas, image, lines, look) {
  const ratio = devicePixelRatio;
  [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
  const [context, inverted] = [canvas.getContext("2d"), look.scale === INVERTED];
  const tinted = (colour) => (inverted ? colour : (ON_BLACK[colour] ?? colour));
  const [left, top, width, height] = image.box;
  const small = canvas.clientWidth < 170;
  const header = (small ? 27 : 22) * ratio;
  const scale = look.zoom * Math.min(canvas.width / width, (canvas.height - header) / (height * image.aspect));
  context.fillStyle = inverted ? "white" : "black";
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.translate(canvas.width / 2, (canvas.height + header) / 2);
  context.scale(scale, scale * image.aspect);
  context.translate(look.pan[0] * width - left - width / 2, look.pan[1] * height - top - height / 2);
  context.imageSmoothingQuality = "high";
  context.drawImage(bitmap(image, look), 0, 0);
  Object.assign(context, { lineJoin: "round", lineCap: "round" });
  for (const { path, colour, dashes = "-", width: thickness = 1 } of lines) {
    Object.assign(context, { strokeStyle: tinted(colour), lineWidth: ((small ? 0.9 : 1.4) * thickness * ratio) / scale });
    context.setLineDash(DASHES[dashes].map((length) => (length * ratio) / scale));
    context.stroke(path);
  }
  const transform = context.getTransform();
  context.setTransform(ratio, 0, 0, ratio, 0, 0);
  const write = (text, x, y, font, colour, textAlign) => {
    Object.assign(context, { font: `${font} system-ui`, fillStyle: tinted(colour), textAlign });
    context.fillText(text, x, y, canvas.clientWidth - 4);
  };
  const caption = small ? image.caption.split(", ") : [image.caption];
  caption.forEach((text, k) => write(text, canvas.clientWidth / 2, small ? 12 + 12 * k : 16, small ? "10px" : "13px", INK, "center"));
  const [y, font] = [Math.max(transform.transformPoint({ x: 0, y: top }).y, header) / ratio + 16, small ? "bold 11px" : "bold 17px"];
  image.sides.forEach((letter, k) => {
    write(letter, k ? canvas.clientWidth - 5 : 5, y, font, { R: RIGHT, L: LEFT }[letter] ?? "#555555", k ? "right" : "left");
  });
  if (!small) write(image.note, canvas.clientWidth - 5, canvas.clientHeight - 6, "11px", "#555555", "right");
  return transform;
}
