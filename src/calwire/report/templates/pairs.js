// The figures over all pairs: the matrix and the ROC curve.
{
  const { side, block } = DATA.matrix;
  const levels = unpack(DATA.matrix.levels);
  const colours = colourTable(PALETTES.matrix);
  colours[0] = NO_VALUE;
  const shows = byId("matrix-shows");
  const ordering = groupingMenu("order-by", () => update());
  let order, image, strip, plot;

  const pairImage = () =>
    raster(side, side, (row, column) => levels[block > 1 ? row * side + column : order[row] * side + order[column]], colours);
  const linkImage = () => {
    const context = prepare(element("canvas"), side, side, 1), place = [];
    order.forEach((cell, index) => (place[cell] = Math.floor(index / block)));
    for (const set of linkSets) {
      context.fillStyle = set.colour;
      for (let link = set.held(); link--; ) context.fillRect(place[set.targets[link]], place[set.sources[link]], 1, 1);
    }
    return context.canvas;
  };

  const drawMatrix = figure("matrix", (context, width, height) => {
    const edge = names.length + 0.5, filled = names.length / block;
    plot = axes(context, width, height, { x: [0.5, edge], y: [edge, 0.5], xLabel: "Target", yLabel: "Source", whole: "xy", order });
    context.imageSmoothingEnabled = side > plot.width * context.getTransform().a;
    context.drawImage(image, 0, 0, filled, filled, plot.left, plot.top, plot.width, plot.height);
    for (let from = 0, to = 1; from < strip.length; to++) {
      if (strip[to] === strip[from]) continue;
      context.fillStyle = strip[from];
      context.fillRect(plot.x(from + 0.5), 0, plot.x(to) - plot.x(from), plot.top - 2);
      context.fillRect(plot.right + 2, plot.y(from + 0.5), plot.top - 2, plot.y(to) - plot.y(from));
      from = to;
    }
  });

  const arrange = () => {
    const grouping = ordering(), cells = colourBy(grouping);
    // Squares that pool several cells cannot be put in another order.
    shows.options[0].disabled = Boolean(grouping) && block > 1;
    if (shows.options[0].disabled) shows.value = "links";
    order = orderBy(grouping);
    image = shows.value === "links" ? linkImage() : pairImage();
    strip = grouping ? order.map((cell) => cells.colours[cell]) : [];
    byId("matrix-key").replaceChildren(...cells.key);
    for (const part of ["pairs", "links"]) byId(`of-${part}`).hidden = shows.value !== part;
  };
  const update = () => {
    arrange();
    drawMatrix();
  };
  arrange();
  shows.onchange = update;
  choice.listeners.push(() => (ordering() || shows.value === "links") && update());
  tooltip("matrix", (x, y) => {
    const shares = [(y - plot.top) / plot.height, (x - plot.left) / plot.width];
    const [source, target] = shares.map((share) => names[order[Math.floor(share * names.length)]]);
    if (source !== undefined && target !== undefined) return `Source ${source}, target ${target}`;
  });

  figure("roc", (context, width, height) => {
    const labels = { xLabel: "False positive rate", yLabel: "True positive rate" };
    const { x, y } = axes(context, width, height, { x: [0, 1], y: [0, 1], ...labels });
    polyline(context, DATA.roc.length, (i) => [x(DATA.roc[i][0]), y(DATA.roc[i][1])], COLOUR.blue, 2.5);
    context.setLineDash([3, 4]);
    polyline(context, 2, (i) => [x(i), y(i)], COLOUR.grey);
    context.fillText("chance", x(0.64), y(0.5));
  });
}
