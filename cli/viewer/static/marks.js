// How a highlighted region looks. A region's mark is one of the kinds below, plus the two flags.

export const KINDS = ["none", "violation", "warning", "info", "result"];
export const KIND = 7;
export const INVOLVED = 8;
export const FOCUS = 16;

export const INK = "#14181f";
const FILL_ALPHA = 90;
const VEIL_ALPHA = 75;
const HATCH_PERIOD = 8;

export const colorOf = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

/** A colour as one pixel of an ImageData, read as a 32-bit integer. */
function pixel(color, alpha = 255) {
  const parts = [1, 3, 5].map((at) => parseInt(color.slice(at, at + 2), 16));
  return new Uint32Array(Uint8Array.of(...parts, alpha).buffer)[0];
}

export const lineColor = (mark) => colorOf(mark & FOCUS ? "focus" : mark & KIND ? KINDS[mark & KIND] : "involved");

/** The pixels of every mark: on its outline, inside, and on the stripes of its hatching. */
export function palette() {
  return Array.from({ length: 2 * FOCUS }, (_, mark) => {
    const kind = mark & KIND;
    if (kind >= KINDS.length) return null;
    // What is being looked at is left clear, to show the image beneath.
    const inside = kind && !(mark & FOCUS) ? pixel(colorOf(KINDS[kind]), FILL_ALPHA) : 0;
    return { line: pixel(lineColor(mark)), inside, stripe: mark & INVOLVED ? pixel(colorOf("involved"), 150) : inside };
  });
}

/** Paint one tile from its region ids, which reach `margin` pixels beyond it. */
export function paintRegions(context, ids, margin, marks, pixels, isVeiled) {
  const side = context.canvas.width;
  const row = side + 2 * margin;
  const picture = context.createImageData(side, side);
  const out = new Uint32Array(picture.data.buffer);
  const [ink, veil] = [pixel(INK), isVeiled ? pixel(INK, VEIL_ALPHA) : 0];
  const differs = (at, reach) =>
    ids[at - reach] !== ids[at] ||
    ids[at + reach] !== ids[at] ||
    ids[at - reach * row] !== ids[at] ||
    ids[at + reach * row] !== ids[at];

  for (let y = 0; y < side; y++) {
    for (let x = 0, at = (y + margin) * row + margin; x < side; x++, at++) {
      const mark = marks[ids[at]];
      const around = marks[ids[at - 1]] | marks[ids[at + 1]] | marks[ids[at - row]] | marks[ids[at + row]];
      let color;
      // A dark rim keeps an outline visible on any background.
      if (!mark) color = around ? ink : ids[at] ? veil : 0;
      else if (around & FOCUS && !(mark & FOCUS)) color = ink;
      else if (differs(at, 1) || (mark !== INVOLVED && differs(at, 2))) color = pixels[mark].line;
      else color = (x + y) % HATCH_PERIOD ? pixels[mark].inside : pixels[mark].stripe;
      out[y * side + x] = color;
    }
  }
  context.putImageData(picture, 0, 0);
}

/** The sign that stands for a region too small to see. */
export function paintSign(context, x, y, radius, mark, color) {
  context.beginPath();
  if (mark & FOCUS) {
    context.arc(x, y, 16, 0, 2 * Math.PI);
    for (const [style, width] of [
      [INK, 4],
      [color, 2],
    ]) {
      Object.assign(context, { strokeStyle: style, lineWidth: width });
      context.stroke();
    }
    return;
  }
  const kind = KINDS[mark & KIND];
  if (kind === "warning") {
    context.moveTo(x, y - 1.3 * radius);
    context.lineTo(x + 1.2 * radius, y + 0.8 * radius);
    context.lineTo(x - 1.2 * radius, y + 0.8 * radius);
    context.closePath();
  } else if (kind === "info") {
    context.rect(x - 0.85 * radius, y - 0.85 * radius, 1.7 * radius, 1.7 * radius);
  } else {
    context.arc(x, y, radius, 0, 2 * Math.PI);
  }
  Object.assign(context, { fillStyle: color, strokeStyle: kind === "violation" ? "#ffffff" : INK, lineWidth: 1.2 });
  context.fill();
  context.stroke();
}
