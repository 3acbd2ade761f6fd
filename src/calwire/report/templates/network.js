// The map of cells and links, and the list of a cell's partners.
if (byId("map")) {
  const MOST_ARROWS = 5000, STRONGEST_LISTED = 10, MOST_LABELS = 40, MARGIN = 30;
  const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
  const inhibitoryCells = new Set(DATA.network.inhibitoryCells);
  const map = byId("map"), cells = names.length;
  const view = { zoom: 1, x: 0, y: 0, scale: 1 };
  const [xs, ys, radii] = [0, 1, 2].map(() => new Float32Array(cells));
  const { sources, targets } = excitatory;
  const colouring = groupingMenu("colour-by", () => drawMap(), DATA.network.colouring);
  const placing = groupingMenu("place-by", () => {
    layOut();
    moveView(1, 0, 0);
  });
  let places, spans, discs;

  // A disc of cells for each group, the discs on a ring. A quantity makes one disc, with the highest in its middle.
  const discsOf = (grouping) => {
    const members = new Map();
    for (const cell of orderBy(grouping)) {
      const title = grouping.groups ? grouping.groups[grouping.values[cell]] ?? "none" : "";
      (members.get(title) ?? members.set(title, []).get(title)).push(cell);
    }
    const discs = [...members].map(([title, own]) => ({ title, own, radius: Math.sqrt(own.length) }));
    const room = discs.map(({ radius }) => radius + 0.08 * Math.sqrt(cells));
    const arcs = (ring) => room.map((radius) => 2 * Math.asin(radius / ring));
    const total = (values) => values.reduce((sum, value) => sum + value);
    let ring = extremes(room)[1], angle = 0;
    while (total(arcs(ring)) > 2 * Math.PI) ring *= 1.03;
    arcs(ring).forEach((arc, index, all) => {
      const half = (Math.PI * arc) / total(all);
      Object.assign(discs[index], { x: -ring * Math.cos(angle), y: -ring * Math.sin(angle) });
      angle += half + (Math.PI * (all[index + 1] ?? 0)) / total(all);
    });
    return discs;
  };

  // Places are centred on 0, and at most 1 across.
  const layOut = () => {
    places = unpack(DATA.network.places);
    discs = placing() ? discsOf(placing()) : [];
    for (const { own, x, y } of discs) {
      own.forEach((cell, i) => places.set([x + Math.sqrt(i + 0.5) * Math.cos(GOLDEN_ANGLE * i), y + Math.sqrt(i + 0.5) * Math.sin(GOLDEN_ANGLE * i)], 2 * cell));
    }
    const ends = [0, 1].map((axis) => extremes(places.filter((_, i) => i % 2 === axis)));
    const widest = Math.max(...ends.map(([low, high]) => high - low));
    places = places.map((value, i) => (value - (ends[i % 2][0] + ends[i % 2][1]) / 2) / widest);
    spans = ends.map(([low, high]) => (high - low) / widest);
  };
  layOut();

  const placeCells = (width, height) => {
    view.scale = view.zoom * Math.min((width - 2 * MARGIN) / spans[0], (height - 2 * MARGIN) / spans[1]);
    const meanDegree = (2 * (excitatory.held() + inhibitory.held())) / cells;
    const typical = clamp((0.13 * view.scale) / Math.sqrt(cells), 1.2, 7);
    for (let cell = 0; cell < cells; cell++) {
      xs[cell] = width / 2 + (places[2 * cell] - view.x) * view.scale;
      ys[cell] = height / 2 + (places[2 * cell + 1] - view.y) * view.scale;
      radii[cell] = typical * (meanDegree ? Math.min(1.7, 0.55 + 0.45 * Math.sqrt(degrees[cell] / meanDegree)) : 1);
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
      const name = DATA.activity.shortNames[cell];
      const x = xs[cell], y = ys[cell] - radii[cell] - 4, half = context.measureText(name).width / 2 + 1;
      if (taken.some((other) => Math.abs(other.x - x) < other.half + half && Math.abs(other.y - y) < 12)) continue;
      taken.push({ x, y, half });
      context.strokeText(name, x, y);
      context.fillText(name, x, y);
    }
  };

  const drawGuides = (context, width, height) => {
    for (const { title, own } of discs.slice(0, MOST_LABELS)) {
      const [left, right] = extremes(own.map((cell) => xs[cell])), [, bottom] = extremes(own.map((cell) => ys[cell]));
      for (const paint of ["strokeText", "fillText"]) context[paint](title, (left + right) / 2, bottom + 20);
    }
    if (placing() || !DATA.network.span) return;
    const perUnit = view.scale / DATA.network.span, length = ticks([0, width / 4 / perUnit], 3)[1];
    context.textAlign = "left";
    context.fillRect(10, height - 12, length * perUnit, 2);
    for (const paint of ["strokeText", "fillText"]) context[paint](`${length} (positions' unit)`, 16 + length * perUnit, height - 7);
  };

  const placesCaption = () => {
    if (!placing()) return DATA.network.placesCaption;
    return placing().groups ? `Cells are grouped by ${placing().name}.` : `Cells of the highest ${placing().name} are in the middle.`;
  };

  const drawMap = figure("map", (context, width, height) => {
    placeCells(width, height);
    const inView = (cell) => xs[cell] >= 0 && xs[cell] <= width && ys[cell] >= 0 && ys[cell] <= height;
    const visible = [...names.keys()].filter(inView);
    const inViewOf = (set) => set.where((link) => inView(set.sources[link]) && inView(set.targets[link]));
    const candidates = linkSets.map((set) => (set.held() <= MOST_ARROWS ? indices(set.held()) : inViewOf(set)));
    const [drawn, bars] = candidates.map((links) => links.slice(0, MOST_ARROWS));
    const chosen = selection.cell, count = drawn.length + bars.length;
    const { colours, key } = colourBy(chosen === null && colouring());
    const alpha = Math.min(0.8, 0.6 * (300 / count) ** 0.6) * (colouring() ? 0.7 : 1);
    for (const [set, links, colour] of [[excitatory, drawn, COLOUR.blue], [inhibitory, bars, COLOUR.inhibitory]]) {
      if (chosen === null) drawArrows(context, set, links, colour, alpha, count < 200 ? 1.4 : 1);
      else drawArrows(context, set, links, COLOUR.grey, alpha / 2.5, 1);
    }
    for (const cell of visible) drawCell(context, cell, chosen === null ? colours[cell] : COLOUR.grey);
    const labelled = visible.length <= MOST_LABELS ? [...visible] : [];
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
    drawGuides(context, width, height);
    Object.assign(map.dataset, { arrows: drawn.length, bars: bars.length });
    if (chosen !== null) key.push(keyEntry(COLOUR.ink, names[chosen]));
    const arrows = chosen === null ? [[COLOUR.blue, "excitatory link (arrow)"]] : [[COLOUR.orange, "its inputs"], [COLOUR.blue, "its outputs"]];
    byId("map-key").replaceChildren(...key, ...(drawn.length ? arrows.map((entry) => keyEntry(...entry)) : []));
    byId("map-note").textContent = [
      placesCaption(),
      count ? "Larger cells have more links." : "",
      inhibitoryCells.size ? "Square cells are probably inhibitory." : "",
      count < candidates[0].length + candidates[1].length ? `Only the strongest ${grouped(count)} links in view are drawn; zoom in for more.` : "",
      document.querySelector(".held")?.textContent,
    ].join(" ");
  });

  const about = (cell) => {
    const told = DATA.network.columns.filter(({ name, label }) => label || ["module", "assembly"].includes(name));
    const facts = told.filter(({ values }) => values[cell] !== null).map(({ name, values }) => `${name}: ${values[cell]}`);
    const chance = DATA.network.columns.find(({ name }) => name === "inhibitory_probability")?.values[cell] ?? null;
    return [...facts, ...(chance === null ? [] : [`chance of being inhibitory: ${Math.round(100 * chance)}%`])].join("; ");
  };

  const linkTable = ({ strengths, strengthName }, links, columns) => {
    if (!links.length) return element("p", { className: "aside" }, "None.");
    const button = (cell) =>
      element("button", { className: "plain", title: names[cell], onclick: () => selection.choose(cell) }, DATA.activity.shortNames[cell]);
    const row = (tag, items) => element("tr", {}, ...items.map((item) => element(tag, {}, item)));
    const rows = links.map((link) => row("td", [...Object.values(columns).map((ends) => button(ends[link])), strengthText(strengthName, strengths[link])]));
    return element("table", {}, row("th", [...Object.keys(columns), strengthName]), ...rows);
  };

  const strongestLinks = () => [
    element("a", { href: "#link-list" }, "Table of all chosen links"),
    ...linkSets.filter((set) => set.held()).flatMap((set) => [
      element("h3", {}, `Strongest ${set.kind} links`),
      linkTable(set, indices(Math.min(set.held(), STRONGEST_LISTED)), { source: set.sources, target: set.targets }),
    ]),
  ];

  // Each list folds, so that a long one hides none of the others.
  const partners = () => {
    const lists = [
      [excitatory, "inputs", "Inputs", excitatory.of(targets), { source: sources }],
      [excitatory, "outputs", "Outputs", excitatory.of(sources), { target: targets }],
      [inhibitory, "inhibitory", "Inhibited by", inhibitory.of(inhibitory.targets), { source: inhibitory.sources }],
      [inhibitory, "inhibitory", "Inhibits", inhibitory.of(inhibitory.sources), { target: inhibitory.targets }],
    ].slice(0, inhibitory.held() ? 4 : 2);
    const room = lists.length > 2 ? 4 : 8;
    return [
      element("h3", {}, `Cell ${names[selection.cell]}`),
      element("p", { className: "aside" }, about(selection.cell)),
      element("button", { className: "plain", onclick: () => selection.choose(null) }, "Show all links"),
      ...lists.flatMap(([set, className, title, links, columns]) => {
        const rest = links.slice(room);
        const more = rest.length && element("details", {}, element("summary", {}, `${grouped(rest.length)} more`), linkTable(set, rest, columns));
        return [element("h3", { className }, `${title}: ${grouped(links.length)}`), linkTable(set, links.slice(0, room), columns), more || ""];
      }),
    ];
  };

  const describe = () => {
    byId("partners")?.replaceChildren(...(selection.cell === null ? strongestLinks() : partners()));
    byId("partners")?.scrollTo(0, 0);
  };
  describe();
  choice.listeners.push(describe, layOut, drawMap);
  selection.listeners.push(describe, (cell) => (cell === null || isInView(cell) ? drawMap() : zoomBy(1)));
  addEventListener("beforeprint", () => byId("partners")?.querySelectorAll("details").forEach((list) => (list.open = true)));

  const cellNear = (x, y) => {
    let nearest = null, least = 14 ** 2;
    for (let cell = 0; cell < cells; cell++) {
      const distance = (xs[cell] - x) ** 2 + (ys[cell] - y) ** 2;
      if (distance < least) [nearest, least] = [cell, distance];
    }
    return nearest;
  };

  const isInView = (cell) => xs[cell] >= 0 && xs[cell] <= map.clientWidth && ys[cell] >= 0 && ys[cell] <= map.clientHeight;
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
    if (cell !== null) return `Cell ${names[cell]}${about(cell) && ` (${about(cell)})`}`;
  });
}
