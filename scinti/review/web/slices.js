// A SPECT's volumes as slices through one cursor. Their axes run down, backwards and to the patient's left.
import { CHOSEN, contour, INK, outline } from "./painting.js";

// The axes across each plane, down it, and through it; and the letters at its left and right.
const PLANES = {
  transverse: { axes: [2, 1, 0], sides: ["R", "L"] },
  coronal: { axes: [2, 0, 1], sides: ["R", "L"] },
  sagittal: { axes: [1, 0, 2], sides: ["A", "P"] },
};
const TO_PATIENT = [1, -1, -1]; // Settings give places down, forward and to the right.

export class Slicer {
  constructor(slices) {
    this.slices = slices;
    this.cursor = slices.shape.map((size, axis) => Math.round(size * [0.5, 0.6, 0.3][axis]));
  }

  #cut(values, plane) {
    const { shape } = this.slices;
    const [across, down, through] = PLANES[plane].axes;
    const strides = [shape[1] * shape[2], shape[2], 1];
    const first = this.cursor[through] * strides[through];
    const voxel = (k) => first + (k % shape[across]) * strides[across] + Math.floor(k / shape[across]) * strides[down];
    return values.constructor.from({ length: shape[across] * shape[down] }, (_, k) => values[voxel(k)]);
  }

  image(volume, plane) {
    const [columns, rows, count] = PLANES[plane].axes.map((axis) => this.slices.shape[axis]);
    const [caption, note] = [`${volume.caption}, ${plane}`, `${this.cursor[PLANES[plane].axes[2]] + 1} of ${count}`];
    const pixels = this.#cut(volume.pixels, plane);
    return { ...volume, pixels, rows, columns, caption, note, box: [0, 0, columns, rows], sides: PLANES[plane].sides };
  }

  // `place` is the chosen one's number, or 0.
  lines(volume, plane, place, withDefects) {
    const [across, down] = PLANES[plane].axes;
    const [columns, x, y] = [this.slices.shape[across], this.cursor[across] + 0.5, this.cursor[down] + 0.5];
    const margins = withDefects && volume.name !== "ventilation" ? this.slices.margins : [];
    const defects = margins.map(([colour, dashes, margin]) => ({
      path: contour(Float32Array.from(this.#cut(margin, plane), (byte) => byte / 255), columns),
      colour: volume.quotient ? INK : colour,
      dashes,
    }));
    const chosen = place ? [{ path: outline(this.#cut(this.slices.places, plane), place, columns), colour: CHOSEN }] : [];
    const cross = new Path2D(`M${x - 5} ${y}h3m4 0h3M${x} ${y - 5}v3m0 4v3`);
    return [...defects, ...chosen, { path: cross, colour: "#3ddc84", width: 0.8 }];
  }

  #set(axis, index) {
    this.cursor[axis] = Math.min(Math.max(Math.floor(index), 0), this.slices.shape[axis] - 1);
  }

  pointAt(plane, { x, y }) {
    this.#set(PLANES[plane].axes[0], x);
    this.#set(PLANES[plane].axes[1], y);
  }

  scroll(plane, steps) {
    const through = PLANES[plane].axes[2];
    this.#set(through, this.cursor[through] + steps);
  }

  get cursorMm() {
    return this.cursor.map((index, axis) => this.slices.firstMm[axis] + TO_PATIENT[axis] * index * this.slices.voxelMm);
  }

  shiftMm(plane, from, to) {
    const [across, down] = PLANES[plane].axes;
    const voxels = { [across]: to.x - from.x, [down]: to.y - from.y };
    return TO_PATIENT.map((sign, axis) => sign * (voxels[axis] ?? 0) * this.slices.voxelMm);
  }
}
