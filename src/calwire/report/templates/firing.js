// The figures of firing.html. This runs inside activity.js's block, and uses its data and its shading.
const STACKED = 12;
const MOST_RASTER_ROWS = 300;
const { course, epochs, intervals, coactive } = firing;

// Axes whose rows bear these labels. A row reaches from its index to the next.
const labelledRows = (context, width, height, x, labels, yLabel) => {
  // No whole number lies in this range, so the axis has no ticks of its own.
  const frame = axes(context, width, height, { x, y: [0.1, 0.9], xLabel: "Time (s)", yLabel, whole: "y" });
  const plot = { ...frame, y: (row) => frame.top + (row / labels.length) * frame.height };
  Object.assign(context, { fillStyle: COLOUR.soft, textAlign: "right" });
  labels.forEach((label, row) => context.fillText(label, plot.left - 6, plot.y(row + 0.5), 42));
  return plot;
};

// A tick for each mark. Where several rows share one line, the tick is darker the more of them are marked.
const drawMarks = (context, plot, grid) => {
  const pooled = Math.ceil(grid.rows / MOST_RASTER_ROWS);
  const rowHeight = plot.height / grid.rows;
  const margin = rowHeight > 4 ? 0.12 * rowHeight : 0;
  context.fillStyle = COLOUR.ink;
  for (let first = 0; first < grid.rows; first += pooled) {
    const rows = Math.min(pooled, grid.rows - first);
    for (let column = 0; column < grid.columns; column++) {
      let marked = 0;
      for (let row = first; row < first + rows; row++) marked += grid.has(row, column);
      if (!marked) continue;
      context.globalAlpha = Math.sqrt(marked / rows);
      const x = plot.left + ((column + 0.5) / grid.columns) * plot.width;
      context.fillRect(x - 0.6, plot.top + first * rowHeight + margin, 1.2, rows * rowHeight - 2 * margin);
    }
  }
  context.globalAlpha = 1;
};

let rasterPlot;
figure("event-raster", (context, width, height) => {
  const y = [names.length + 0.5, 0.5];
  rasterPlot = axes(context, width, height, { x: wholeTime, y, xLabel: "Time (s)", yLabel: "Cell", whole: "y" });
  shadeColumns(context, rasterPlot);
  tint(context, rasterPlot, bursts, COLOUR.burst, 1, 0, rasterPlot.top - 2);
  drawMarks(context, rasterPlot, marks.events);
});
if (byId("event-raster")) {
  tooltip("event-raster", (_, y) => `Cell ${names[cellAt(y, rasterPlot)]}: ${eventCount(cellAt(y, rasterPlot))}`);
  byId("event-raster").addEventListener("click", (event) => selection.choose(cellAt(pointer(event)[1], rasterPlot)));
}

const stacked = Math.min(STACKED, names.length);
let topCell = 0;
const drawStack = figure("stacked-traces", (context, width, height) => {
  const labels = names.slice(topCell, topCell + stacked).map(nameTick);
  const plot = labelledRows(context, width, height, excerptTime, labels, "Cell");
  shadeExcerpt(context, plot);
  for (let row = 0; row < stacked; row++) {
    const cell = topCell + row;
    const point = (i) => [excerptX(plot, i), plot.y(row + 0.97 - (0.8 * (levels[cell * excerptFrames + i] || NaN)) / 255)];
    polyline(context, excerptFrames, point, cell in excluded ? COLOUR.grey : cell === shown ? COLOUR.blue : COLOUR.ink, 0.8);
    markEvents(context, plot, cell, plot.y(row + 0.06));
  }
});
const stackFrom = (cell) => (topCell = clamp(cell, 0, names.length - stacked));
const stackAround = (cell) => (cell < topCell || cell >= topCell + stacked) && stackFrom(cell - (cell % stacked));
stackAround(shown);
selection.listeners.push(() => {
  stackAround(shown);
  drawStack();
});
for (const [id, step] of [["earlier-traces", -stacked], ["later-traces", stacked]]) {
  byId(id).disabled = stacked === names.length;
  byId(id).onclick = () => {
    stackFrom(topCell + step);
    drawStack();
  };
}

figure("burst-intervals", (context, width, height) => {
  const { heights, longest } = intervals;
  const y = [0, Math.max(8, 1.05 * Math.max(...heights))];
  const plot = axes(context, width, height, { x: [0, longest], y, xLabel: "Interval (s)", yLabel: "Intervals" });
  const bar = plot.width / heights.length;
  context.fillStyle = COLOUR.burst;
  heights.forEach((count, i) => context.fillRect(plot.left + i * bar, plot.y(count), bar - 1, plot.bottom - plot.y(count)));
});

// A row of the time course holds a window's start, its stop, and its two rates.
for (const [id, column, yLabel] of [["event-course", 2, "Event rate (Hz)"], ["burst-course", 3, "Burst rate (Hz)"]]) {
  figure(id, (context, width, height) => {
    const highest = Math.max(...course.map((row) => row[column] ?? 0)) || 1;
    const end = course.at(-1)[1];
    const plot = axes(context, width, height, { x: [0, end], y: [0, 1.3 * highest], xLabel: "Time (s)", yLabel });
    epochs.forEach(([name, start, stop], index) => {
      const [left, right] = [plot.x(start), plot.x(stop)];
      Object.assign(context, { fillStyle: COLOUR.blue, globalAlpha: index % 2 ? 0.2 : 0.08 });
      context.fillRect(left, plot.top, right - left, plot.height);
      Object.assign(context, { fillStyle: COLOUR.ink, globalAlpha: 1, textAlign: "center" });
      context.fillText(name, (left + right) / 2, plot.top + 9, right - left);
    });
    const point = (i) => [plot.x(course[i >> 1][i % 2]), plot.y(course[i >> 1][column] ?? NaN)];
    polyline(context, 2 * course.length, point, COLOUR.ink, 1.5);
  });
}

if (coactive) {
  const { cells } = coactive;
  const shades = unpack(coactive.levels);
  const colours = [NO_VALUE, ...colourTable(PALETTES.matrix).slice(1)];
  const image = raster(cells.length, cells.length, (row, column) => shades[row * cells.length + column], colours);
  let matrixPlot;
  figure("coactivity-matrix", (context, width, height) => {
    const [x, y] = [[0.5, cells.length + 0.5], [cells.length + 0.5, 0.5]];
    const plot = (matrixPlot = axes(context, width, height, { x, y, xLabel: "Cell", yLabel: "Cell", whole: "xy", order: cells }));
    context.imageSmoothingEnabled = false;
    context.drawImage(image, 0, 0, cells.length, cells.length, plot.left, plot.top, plot.width, plot.height);
  });
  tooltip("coactivity-matrix", (x, y) => {
    const { left, top, width, height } = matrixPlot;
    const nameAt = (share) => names[cells[clamp(Math.floor(share * cells.length), 0, cells.length - 1)]];
    return `Cells ${nameAt((y - top) / height)} and ${nameAt((x - left) / width)}`;
  });
  figure("assembly-raster", (context, width, height) => {
    const grid = markGrid(coactive.activations);
    const labels = Array.from({ length: grid.rows }, (_, row) => String(row + 1));
    drawMarks(context, labelledRows(context, width, height, wholeTime, labels, "Assembly"), grid);
  });
}
