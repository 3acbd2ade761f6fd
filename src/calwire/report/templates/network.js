// The map of cells and links, its slider, and the list of a cell's partners.
{
  const MOST_ARROWS = 5000, MOST_LISTED = 200, STRONGEST_LISTED = 20, MOST_LABELS = 40, MARGIN = 26;
  const { stops, strengthName, colours, about } = DATA.network;
  const places = unpack(DATA.network.places);
  const inhibitoryCells = new Set(DATA.network.inhibitoryCells);
  const cells = names.length;
  const spans = [0, 1].map((axis) => 2 * places.reduce((most, value, i) => (i % 2 === axis ? Math.max(most, Math.abs(value)) : most), 0));
  const view = { zoom: 1, x: 0, y: 0, scale: 1 };
  const [xs, ys, radii] = [0, 1, 2].map(() => new Float32Array(cells));
  let stop = stops[DATA.network.start];

  // Links are stored best first, so any stop of the slider is a first part of them.
  const linkSet = (stored, wanted, strengthName) => {
    const [sources, targets, strengths] = ["sources", "targets", "strengths"].map((name) => (stored ? unpack(stored[name]) : []));
    const held = () => Math.min(wanted(), sources.length);
    const where = (test) => {
      const found = [];
      for (let link = 0, count = held(); link < count; link++) if (test(link)) found.push(link);
      return found;
    };
    const of = (ends) => where((link) => ends[link] === selection.cell);
    return { sources, targets, strengths, strengthName, held, where, of };
  };
  const excitatory = linkSet(DATA.network, () => stop.count, strengthName);
  const inhibitory = linkSet(DATA.network.inhibitory, () => stop.inhibitory, "probability");
  const { sources, targets, held } = excitatory;

  const placeCells = (width, height) => {
    view.scale = view.zoom * Math.min((width - 2 * MARGIN) / spans[0], (height - 2 * MARGIN) / spans[1]);
    const degrees = new Uint32Array(cells);
    for (let link = 0, count = held(); link < count; link++) {
      degrees[sources[link]]++;
      degrees[targets[link]]++;
    }
    const typical = clamp((0.1 * view.scale) / Math.sqrt(cells), 1.2, 7);
    for (let cell = 0; cell < cells; cell++) {
      xs[cell] = width / 2 + (places[2 * cell] - view.x) * view.scale;
      ys[cell] = height / 2 + (places[2 * cell + 1] - view.y) * view.scale;
      radii[cell] = typical * (held() ? Math.min(1.7, 0.55 + 0.45 * Math.sqrt((degrees[cell] * cells) / (2 * held()))) : 1);
    }
  };

  // Arrows bend to one side, which keeps the two directions of a pair apart. Inhibitory ones end in a bar.
  const drawArrows = (context, set, links, colour, alpha, lineWidth) => {
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, globalAlpha: alpha, lineWidth });
    const head = 3 + 3.5 * lineWidth;
    for (const link of links) {
      const from = set.sources[link], to = set.targets[link];
      const bendX = (xs[from] + xs[to]) / 2 + 0.1 * (ys[to] - ys[from]);
      const bendY = (ys[from] + ys[to]) / 2 - 0.1 * (xs[to] - xs[from]);
      const angle = Math.atan2(ys[to] - bendY, xs[to] - bendX);
      const dx = Math.cos(angle), dy = Math.sin(angle);
      const tipX = xs[to] - dx * (radii[to] + 1), tipY = ys[to] - dy * (radii[to] + 1);
      const baseX = tipX - dx * head, baseY = tipY - dy * head;
      context.beginPath();
      context.moveTo(xs[from], ys[from]);
      context.quadraticCurveTo(bendX, bendY, baseX, baseY);
      if (set === inhibitory) {
        context.moveTo(baseX - 0.6 * head * dy, baseY + 0.6 * head * dx);
        context.lineTo(baseX + 0.6 * head * dy, baseY - 0.6 * head * dx);
      }
      context.stroke();
      if (set === inhibitory) continue;
      context.beginPath();
      context.moveTo(tipX, tipY);
      context.lineTo(baseX - 0.36 * head * dy, baseY + 0.36 * head * dx);
      context.lineTo(baseX + 0.36 * head * dy, baseY - 0.36 * head * dx);
      context.fill();
    }
    context.globalAlpha = 1;
  };

  const drawCell = (context, cell, colour) => {
    context.beginPath();
    if (inhibitoryCells.has(cell)) context.rect(xs[cell] - radii[cell], ys[cell] - radii[cell], 2 * radii[cell], 2 * radii[cell]);
    else context.arc(xs[cell], ys[cell], radii[cell], 0, 2 * Math.PI);
    context.fillStyle = cell in excluded ? "#fff" : colour;
    context.fill();
    if (radii[cell] < 3 && !(cell in excluded)) return;
    Object.assign(context, { strokeStyle: cell in excluded ? COLOUR.grey : "#fff", lineWidth: 1 });
    context.stroke();
  };

  // A name that would cover an earlier one is left to the tooltip.
  const drawNames = (context, labelled) => {
    Object.assign(context, { fillStyle: COLOUR.ink, strokeStyle: "#fff", lineWidth: 3, textAlign: "center" });
    const taken = [];
    for (const cell of labelled) {
      const name = names[cell].length > 16 ? `${names[cell].slice(0, 15)}\u2026` : names[cell];
      const x = xs[cell], y = ys[cell] - radii[cell] - 4, half = context.measureText(name).width / 2 + 1;
      if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 12)) continue;
      taken.push({ x, y, half });
      context.strokeText(name, x, y);
      context.fillText(name, x, y);
    }
  };

  const drawMap = figure("map", (context, width, height) => {
    placeCells(width, height);
    const inView = (cell) => xs[cell] >= 0 && xs[cell] <= width && ys[cell] >= 0 && ys[cell] <= height;
    const visible = [...names.keys()].filter(inView);
    const inViewOf = (set) => set.where((link) => inView(set.sources[link]) && inView(set.targets[link]));
    const drawnOf = (set) => (set.held() <= MOST_ARROWS ? set.where(() => true) : inViewOf(set).slice(0, MOST_ARROWS));
    const candidates = inViewOf(excitatory), drawn = drawnOf(excitatory), bars = drawnOf(inhibitory);
    const chosen = selection.cell, count = drawn.length + bars.length;
    const alpha = Math.min(0.8, 0.6 * (300 / count) ** 0.6);
    for (const [set, links, colour] of [[excitatory, drawn, COLOUR.blue], [inhibitory, bars, COLOUR.inhibitory]]) {
      if (chosen === null) drawArrows(context, set, links, colour, alpha, count < 200 ? 1.4 : 1);
      else drawArrows(context, set, links, COLOUR.grey, alpha / 2.5, 1);
    }
    for (const cell of visible) drawCell(context, cell, chosen === null ? colours?.[cell] ?? COLOUR.ink : COLOUR.grey);
    const labelled = visible.length <= MOST_LABELS ? visible : [];
    if (chosen !== null) {
      for (const [set, near, far, colour] of [
        [excitatory, targets, sources, COLOUR.orange],
        [excitatory, sources, targets, COLOUR.blue],
        [inhibitory, inhibitory.targets, inhibitory.sources, COLOUR.inhibitory],
        [inhibitory, inhibitory.sources, inhibitory.targets, COLOUR.inhibitory],
      ]) {
        const links = set.of(near);
        drawArrows(context, set, links, colour, 0.9, 1.6);
        for (const link of links) drawCell(context, far[link], colour);
        if (links.length <= MOST_LABELS / 2) for (const link of links) labelled.unshift(far[link]);
      }
      radii[chosen] = Math.max(radii[chosen] + 1.5, 5);
      drawCell(context, chosen, COLOUR.ink);
      labelled.unshift(chosen);
    }
    drawNames(context, labelled);
    Object.assign(byId("map").dataset, { arrows: drawn.length, bars: bars.length });
    byId("map-note").textContent = [
      held() ? "Larger cells have more links." : "",
      drawn.length < candidates.length ? `Only the strongest ${grouped(drawn.length)} arrows in view are drawn; zoom in for more.` : "",
      held() < stop.count ? `This page holds only the strongest ${grouped(held())} links, so a cell's lists may be incomplete.` : "",
    ].join(" ");
  });

  const linkTable = ({ strengths, strengthName }, links, columns, most) => {
    if (!links.length) return element("p", { className: "aside" }, "None.");
    const button = (cell) => element("button", { onclick: () => selection.choose(cell) }, names[cell]);
    const row = (tag, items) => element("tr", {}, ...items.map((item) => element(tag, {}, item)));
    const strength = (link) => (strengthName === "probability" ? strengths[link].toFixed(3) : strengths[link].toPrecision(3));
    const rows = links.slice(0, most).map((link) =>
      row("td", [...Object.values(columns).map((ends) => button(ends[link])), strength(link)])
    );
    return element("table", {}, row("th", [...Object.keys(columns), strengthName]), ...rows);
  };

  const listPartners = () => {
    const strongest = (set, title) => [
      element("h3", {}, title),
      linkTable(set, set.where((link) => link < STRONGEST_LISTED), { source: set.sources, target: set.targets }, STRONGEST_LISTED),
    ];
    const part = (set, className, title, links, columns) => [
      element("h3", { className }, `${title}: ${grouped(links.length)}${links.length > MOST_LISTED ? ` (${MOST_LISTED} listed)` : ""}`),
      linkTable(set, links, columns, MOST_LISTED),
    ];
    const ifInhibition = (...parts) => (inhibitory.held() ? parts.flat() : []);
    if (selection.cell === null) {
      return [...strongest(excitatory, "Strongest links"), ...ifInhibition(strongest(inhibitory, "Strongest inhibitory links"))];
    }
    return [
      element("h3", {}, `Cell ${names[selection.cell]}`),
      element("p", { className: "aside" }, about[selection.cell]),
      element("button", { className: "back", onclick: () => selection.choose(null) }, "Show all links"),
      ...part(excitatory, "inputs", "Inputs", excitatory.of(targets), { source: sources }),
      ...part(excitatory, "outputs", "Outputs", excitatory.of(sources), { target: targets }),
      ...ifInhibition(
        part(inhibitory, "inhibitory", "Inhibited by", inhibitory.of(inhibitory.targets), { source: inhibitory.sources }),
        part(inhibitory, "inhibitory", "Inhibits", inhibitory.of(inhibitory.sources), { target: inhibitory.targets })
      ),
    ];
  };

  const describe = () => {
    if (!byId("level")) return;
    byId("level").ariaValueText = byId("level-label").textContent = stop.label;
    byId("level-text").textContent = stop.text;
    byId("partners").replaceChildren(...listPartners());
  };
  describe();
  selection.listeners.push(describe, drawMap);
  byId("level")?.addEventListener("input", ({ target }) => {
    stop = stops[target.value];
    describe();
    drawMap();
  });

  const cellNear = (x, y) => {
    let nearest = null, least = 14 ** 2;
    for (let cell = 0; cell < cells; cell++) {
      const distance = (xs[cell] - x) ** 2 + (ys[cell] - y) ** 2;
      if (distance < least) [nearest, least] = [cell, distance];
    }
    return nearest;
  };

  const moveView = (zoom, x, y) => {
    view.zoom = clamp(zoom, 1, 64);
    const reach = view.zoom > 1 ? 0.5 : 0;
    [view.x, view.y] = [clamp(x, -reach * spans[0], reach * spans[0]), clamp(y, -reach * spans[1], reach * spans[1])];
    drawMap();
  };
  const zoomBy = (factor) => {
    const centre = selection.cell === null ? [view.x, view.y] : places.subarray(2 * selection.cell, 2 * selection.cell + 2);
    moveView(view.zoom * factor, ...centre);
  };
  byId("zoom-in").onclick = () => zoomBy(2);
  byId("zoom-out").onclick = () => zoomBy(0.5);

  const map = byId("map");
  let dragged = 0;
  map.onpointerdown = () => (dragged = 0);
  map.onpointermove = (event) => {
    if (!event.buttons || view.zoom === 1) return;
    dragged += Math.hypot(event.movementX, event.movementY);
    moveView(view.zoom, view.x - event.movementX / view.scale, view.y - event.movementY / view.scale);
  };
  map.onclick = (event) => dragged < 5 && selection.choose(cellNear(...pointer(event)));
  tooltip("map", (x, y) => {
    const cell = cellNear(x, y);
    map.style.cursor = cell !== null ? "pointer" : view.zoom > 1 ? "grab" : "";
    if (cell !== null) return `Cell ${names[cell]}${about[cell] && ` (${about[cell]})`}`;
  });
}
