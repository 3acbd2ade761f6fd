// What every page's figures share. Users' text reaches the page only as textContent or canvas text.
const byId = (id) => document.getElementById(id);
const DATA = JSON.parse(byId("data").textContent);
const STYLE = getComputedStyle(document.body);
const COLOUR = Object.fromEntries(
  ["ink", "soft", "grey", "rule", "blue", "orange", "burst", "inhibitory"].map((name) => [name, STYLE.getPropertyValue(`--${name}`)])
);
const PALETTES = {
  heat: [[0, 0, 4], [40, 17, 89], [114, 31, 129], [183, 55, 121], [241, 96, 93], [254, 175, 119], [252, 253, 191]],
  matrix: [[250, 252, 255], [190, 216, 236], [107, 174, 214], [33, 113, 181], [8, 48, 107]],
  quantity: [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]],
};
const NO_VALUE = [221, 227, 233];

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const nameTick = (name) => DATA.activity.tickNames[DATA.activity.names.indexOf(name)];
const grouped = (number) => number.toLocaleString("en-US");
const indices = (count) => Array.from({ length: count }, (_, index) => index);
const extremes = (values) => values.reduce(([low, high], value) => [value < low ? value : low, value > high ? value : high], [Infinity, -Infinity]);

function unpack({ type, bytes }) {
  const text = atob(bytes);
  const raw = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) raw[i] = text.charCodeAt(i);
  return new { u1: Uint8Array, u2: Uint16Array, u4: Uint32Array, f4: Float32Array }[type](raw.buffer);
}

function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const keyEntry = (colour, label) => element("span", { className: "key" }, element("i", { style: `background: ${colour}` }), label);

function prepare(canvas, width, height, sharpness) {
  Object.assign(canvas, { width: width * sharpness, height: height * sharpness });
  const context = canvas.getContext("2d");
  context.scale(sharpness, sharpness);
  return Object.assign(context, { font: `12px ${STYLE.fontFamily}`, lineJoin: "round" });
}

const painters = new Map();

// Keeps a canvas drawn by paint(context, width, height) at the screen's resolution. Returns its redraw.
function figure(id, paint) {
  const canvas = byId(id);
  if (!canvas) return () => {};
  const redraw = () => {
    if (matchMedia("print").matches) return; // on paper, the picture that was on screen is scaled to fit
    const { clientWidth: width, clientHeight: height } = canvas;
    paint(prepare(canvas, width, height, devicePixelRatio), width, height);
  };
  painters.set(canvas, paint);
  addEventListener("resize", redraw);
  addEventListener("DOMContentLoaded", redraw);
  return redraw;
}

function ticks([from, to], most, whole) {
  const [low, high] = [Math.min(from, to), Math.max(from, to)];
  const rough = Math.max((high - low) / most, whole ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / step);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: count }, (_, i) => Number(((first + i) * step).toPrecision(9)));
}

// Draws two axes and returns the plot's box and its scales. x and y are ranges; `whole` names those that count cells,
// whose ticks bear the cells' names. `order` lists those cells, if they are not in the input's order.
function axes(context, width, height, { x, y, xLabel = "", yLabel = "", whole = "", order }) {
  const left = 64, top = 8, right = width - 14, bottom = height - (xLabel ? 40 : 22);
  const plot = {
    left, top, right, bottom, width: right - left, height: bottom - top,
    x: (value) => left + ((value - x[0]) / (x[1] - x[0])) * (right - left),
    y: (value) => bottom - ((value - y[0]) / (y[1] - y[0])) * (bottom - top),
  };
  const tickText = (axis, tick) => (whole.includes(axis) ? DATA.activity.tickNames[order?.[tick - 1] ?? tick - 1] : tick);
  context.fillStyle = COLOUR.grey;
  context.fillRect(left - 1, top, 1, plot.height + 1);
  context.fillRect(left, bottom, plot.width, 1);
  Object.assign(context, { fillStyle: COLOUR.soft, textAlign: "center", textBaseline: "middle" });
  for (const tick of ticks(x, plot.width / 70, whole.includes("x"))) {
    context.fillRect(plot.x(tick) - 0.5, bottom, 1, 4);
    context.fillText(tickText("x", tick), plot.x(tick), bottom + 13);
  }
  context.fillText(xLabel, (left + right) / 2, bottom + 31);
  context.save();
  context.rotate(-Math.PI / 2);
  context.fillText(yLabel, -(top + bottom) / 2, 8);
  context.restore();
  context.textAlign = "right";
  for (const tick of ticks(y, clamp(plot.height / 22, 3, 8), whole.includes("y"))) {
    context.fillRect(left - 5, plot.y(tick) - 0.5, 4, 1);
    context.fillText(tickText("y", tick), left - 8, plot.y(tick), 42);
  }
  return plot;
}

// A line through point(0), point(1), ..., broken where y is NaN.
function polyline(context, count, point, colour, lineWidth = 1) {
  context.beginPath();
  let joined = false;
  for (let i = 0; i < count; i++) {
    const [x, y] = point(i);
    if (!Number.isNaN(y)) context[joined ? "lineTo" : "moveTo"](x, y);
    joined = !Number.isNaN(y);
  }
  Object.assign(context, { strokeStyle: colour, lineWidth });
  context.stroke();
}

function colourTable(palette) {
  return Array.from({ length: 256 }, (_, level) => {
    const place = (level / 255) * (palette.length - 1);
    const below = Math.min(Math.floor(place), palette.length - 2);
    return palette[below].map((value, i) => value + (place - below) * (palette[below + 1][i] - value));
  });
}

// An image of level(row, column), each an index into the table of colours.
function raster(rows, columns, level, colours) {
  const image = new ImageData(columns, rows);
  image.data.fill(255);
  for (let row = 0, at = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++, at += 4) {
      const colour = colours[level(row, column)];
      for (let i = 0; i < 3; i++) image.data[at + i] = colour[i];
    }
  }
  const canvas = element("canvas", { width: columns, height: rows });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function pointer(event) {
  const box = event.currentTarget.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

// Shows describe(x, y) beside the pointer while it is over a canvas.
const tip = document.body.appendChild(element("div", { id: "tip", hidden: true }));
function tooltip(id, describe) {
  byId(id).addEventListener("pointermove", (event) => {
    tip.textContent = describe(...pointer(event)) ?? "";
    tip.hidden = !tip.textContent;
    Object.assign(tip.style, { left: `${clamp(event.clientX + 12, 0, innerWidth - tip.offsetWidth - 20)}px`, top: `${event.clientY + 14}px` });
  });
  byId(id).addEventListener("pointerleave", () => (tip.hidden = true));
}

for (const title of document.querySelectorAll("section > h2")) {
  byId("contents").append(element("a", { href: `#${title.parentNode.id}` }, title.textContent));
}
for (const scale of document.querySelectorAll("[data-palette]")) {
  scale.style.background = `linear-gradient(90deg, ${PALETTES[scale.dataset.palette].map((rgb) => `rgb(${rgb})`)})`;
}
