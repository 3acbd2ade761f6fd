// The heat map, the population's trace and one cell's. `selection` tells other figures which cell is chosen.
const { names, excluded } = DATA.activity;
const selection = {
  cell: null,
  listeners: [],
  choose(cell) {
    this.cell = cell;
    for (const listener of this.listeners) listener(cell);
  },
};

{
  const MOST_HEAT_ROWS = 400;
  const { rate, frames, excerpt } = DATA.activity;
  const [heat, lowest, highest, bursts, gaps] = ["heat", "lowest", "highest", "bursts", "gaps"].map(
    (name) => unpack(DATA.activity[name])
  );
  const heatRange = unpack(DATA.activity.heatRange);
  const [levels, excerptRange] = [unpack(excerpt.levels), unpack(excerpt.range)];
  const columns = heat.length / names.length;
  const excerptFrames = levels.length / names.length;
  const wholeTime = [0, frames / rate];
  const excerptTime = [excerpt.start / rate, (excerpt.start + excerptFrames) / rate];
  const excerptX = (plot, frame) => plot.x((excerpt.start + frame + 0.5) / rate);
  let shown = DATA.activity.shown;

  // A result that an early release stored has no events.
  const { firing } = DATA;
  const markGrid = ({ rows, columns, bits }) => {
    const bytes = unpack(bits);
    const bit = (at) => (bytes[at >> 3] >> (7 - (at & 7))) & 1;
    return { rows, columns, has: (row, column) => bit(row * columns + column) };
  };
  const marks = firing && { events: markGrid(firing.events), excerpt: markGrid(firing.excerptEvents), counts: unpack(firing.counts) };
  const eventCount = (cell) => `${grouped(marks.counts[cell])} event${marks.counts[cell] === 1 ? "" : "s"}`;
  const markEvents = (context, plot, cell, top) => {
    context.fillStyle = COLOUR.orange;
    for (let i = 0; i < excerptFrames; i++) if (marks.excerpt.has(cell, i)) context.fillRect(excerptX(plot, i) - 1, top, 2, 7);
  };
  byId("event-key").hidden = !firing;

  const padded = ([low, high]) => {
    const margin = 0.05 * (high - low) || 1;
    return [low - margin, high + margin];
  };
  const rangeOf = (ranges) => ranges.subarray(2 * shown, 2 * shown + 2);

  const shade = (context, plot, from, to, colour, alpha) => {
    Object.assign(context, { fillStyle: colour, globalAlpha: alpha });
    context.fillRect(plot.x(from / rate), plot.top, plot.x(to / rate) - plot.x(from / rate), plot.height);
    context.globalAlpha = 1;
  };

  // Tints each column by the share of its frames that are marked. Whole pixels leave no seams.
  const tint = (context, plot, shares, colour, alpha, top = plot.top, height = plot.height) => {
    const edge = (column) => Math.round(plot.left + (column / shares.length) * plot.width);
    context.fillStyle = colour;
    shares.forEach((share, column) => {
      context.globalAlpha = alpha * share;
      if (share) context.fillRect(edge(column), top, edge(column + 1) - edge(column), height);
    });
    context.globalAlpha = 1;
  };
  const shadeColumns = (context, plot) => {
    tint(context, plot, bursts, COLOUR.burst, 0.3);
    tint(context, plot, gaps, COLOUR.grey, 0.3);
  };
  const shadeExcerpt = (context, plot) => {
    for (const [stretches, colour] of [[excerpt.bursts, COLOUR.burst], [excerpt.gaps, COLOUR.grey]]) {
      for (const [from, to] of stretches) shade(context, plot, excerpt.start + from, excerpt.start + to, colour, 0.25);
    }
  };

  figure("population", (context, width, height) => {
    const range = [Math.min(...lowest.filter(Number.isFinite)), Math.max(...highest.filter(Number.isFinite))];
    const plot = axes(context, width, height, { x: wholeTime, y: padded(range), yLabel: "Mean of cells" });
    shadeColumns(context, plot);
    const point = (i) => [
      plot.left + (((i >> 1) + 0.5) / lowest.length) * plot.width,
      plot.y((i % 2 ? highest : lowest)[i >> 1]),
    ];
    polyline(context, 2 * lowest.length, point, COLOUR.ink, 0.8);
  });

  const pooled = Math.ceil(names.length / MOST_HEAT_ROWS);
  const meanLevel = (row, column) => {
    const last = Math.min(names.length, (row + 1) * pooled);
    let sum = 0;
    for (let cell = row * pooled; cell < last; cell++) sum += heat[cell * columns + column];
    return Math.round(sum / (last - row * pooled));
  };
  const heatImage = raster(Math.ceil(names.length / pooled), columns, meanLevel, colourTable(PALETTES.heat));
  let heatPlot;
  const drawHeat = figure("heat", (context, width, height) => {
    const y = [names.length + 0.5, 0.5];
    const plot = axes(context, width, height, { x: wholeTime, y, xLabel: "Time (s)", yLabel: "Cell, in the input's order", whole: "y" });
    context.imageSmoothingEnabled = heatImage.height > plot.height / 2;
    context.drawImage(heatImage, 0, 0, columns, names.length / pooled, plot.left, plot.top, plot.width, plot.height);
    tint(context, plot, bursts, COLOUR.burst, 1, 0, plot.top - 2);
    tint(context, plot, gaps, COLOUR.grey, 0.85);
    Object.assign(context, { fillStyle: COLOUR.blue, textAlign: "left" });
    context.fillText("\u25c2", plot.right + 2, plot.y(shown + 1));
    heatPlot = plot;
  });

  const drawWhole = figure("whole-trace", (context, width, height) => {
    const [low, high] = rangeOf(heatRange);
    const plot = axes(context, width, height, { x: wholeTime, y: padded([low, high]), yLabel: "Fluorescence" });
    shadeColumns(context, plot);
    shade(context, plot, excerpt.start, excerpt.start + excerptFrames, COLOUR.blue, 0.22);
    const point = (i) => {
      const along = (i + 0.5) / columns;
      const missing = gaps[Math.floor(along * gaps.length)] === 1;
      return [plot.left + along * plot.width, missing ? NaN : plot.y(low + ((high - low) * heat[shown * columns + i]) / 255)];
    };
    polyline(context, columns, point, COLOUR.ink, 0.8);
  });

  const drawClose = figure("close-trace", (context, width, height) => {
    const [low, high] = rangeOf(excerptRange);
    const plot = axes(context, width, height, { x: excerptTime, y: padded([low, high]), xLabel: "Time (s)", yLabel: "Fluorescence" });
    shadeExcerpt(context, plot);
    const point = (i) => {
      const level = levels[shown * excerptFrames + i] || NaN;
      return [excerptX(plot, i), plot.y(low + ((high - low) * (level - 1)) / 254)];
    };
    polyline(context, excerptFrames, point, COLOUR.ink, 0.9);
    if (firing) markEvents(context, plot, shown, plot.top - 5);
  });

  const title = () => {
    const remark = shown in excluded ? ` (excluded: ${excluded[shown]})` : firing ? ` (${eventCount(shown)})` : "";
    byId("trace-title").textContent = `Trace of cell ${names[shown]}${remark}`;
  };
  title();
  selection.listeners.push((cell) => {
    shown = cell ?? shown;
    for (const update of [title, drawWhole, drawClose, drawHeat]) update();
  });

  const cellAt = (y, plot = heatPlot) => clamp(Math.floor(((y - plot.top) / plot.height) * names.length), 0, names.length - 1);
  tooltip("heat", (_, y) => `Cell ${names[cellAt(y)]}`);
  byId("heat").addEventListener("click", (event) => {
    selection.choose(cellAt(pointer(event)[1]));
    byId("trace-title").closest("section").lastElementChild.scrollIntoView({ behavior: "smooth", block: "nearest" });
  });
  byId("previous-cell").onclick = () => selection.choose((shown + names.length - 1) % names.length);
  byId("next-cell").onclick = () => selection.choose((shown + 1) % names.length);

  if (firing) {
{% include "firing.js" %}
  }
}
