/** One frame from Python, and its colours. */

/** Shapes are height and width. */
export interface Head {
  number: number;
  count: number;
  text: string;
  shape: [number, number];
  /** Smaller than `shape` if only every few pixels of a large array were sent. */
  sent_shape: [number, number];
  shown_shape: [number, number];
  is_y_up: boolean;
  limits: [number, number] | null;
  nans: number;
  infinities: number;
  /** A channel's full value, if some lie outside 0 to that. */
  clipped_at: number | null;
  values: Values;
}

/** For each page, the x and y under its pointer, and the value there. */
export type Values = Record<string, [number, number, string | null]>;

/** The buffers are RGB or RGBA bytes; or indices of 8 or 16 bits, and then their RGBA palette. */
export interface Frame {
  head: Head;
  buffers: DataView[];
}

/** A palette ends with the colours for under its limits, over them, and NaN. */
export const EXTRA_COLOURS = 3;

export function bytesOf(view: DataView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** Writes a frame's pixels into `rgba`. A message's buffers need not be aligned. */
export function decode([data, palette]: DataView[], rgba: Uint8ClampedArray): void {
  const [bytes, count] = [bytesOf(data), rgba.length / 4];
  if (palette) {
    const colours = new Uint32Array(bytesOf(palette).slice().buffer);
    const indices = bytes.length === count ? bytes : new Uint16Array(bytes.slice().buffer);
    const pixels = new Uint32Array(rgba.buffer);
    for (let at = 0; at < count; at++) pixels[at] = colours[indices[at]];
  } else if (bytes.length === rgba.length) {
    rgba.set(bytes);
  } else {
    for (let from = 0, to = 0; to < rgba.length; from += 3, to += 4) {
      rgba[to] = bytes[from];
      rgba[to + 1] = bytes[from + 1];
      rgba[to + 2] = bytes[from + 2];
      rgba[to + 3] = 255;
    }
  }
}

/** Paints frames on a `<canvas>`, which gets one pixel for each of theirs. */
export class Painter {
  private image?: ImageData;

  constructor(readonly element: HTMLCanvasElement) {}

  paint({ head, buffers }: Frame): void {
    const [height, width] = head.sent_shape;
    if (this.image?.width !== width || this.image.height !== height) {
      this.image = new ImageData(width, height);
      [this.element.width, this.element.height] = [width, height];
    }
    decode(buffers, this.image.data);
    this.element.getContext("2d")?.putImageData(this.image, 0, 0);
  }
}

/** As a PNG in base64, of the size that it has on screen. */
export function asPng(frame: Frame): string {
  const [painter, scaled] = [
    new Painter(document.createElement("canvas")),
    document.createElement("canvas"),
  ];
  painter.paint(frame);
  [scaled.height, scaled.width] = frame.head.shown_shape;
  const context = scaled.getContext("2d") as CanvasRenderingContext2D;
  context.imageSmoothingEnabled = false;
  context.drawImage(painter.element, 0, 0, scaled.width, scaled.height);
  return scaled.toDataURL().split(",")[1];
}
