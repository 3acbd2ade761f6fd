// The one choice of links that the whole page follows, and the ways to colour and order cells.
const choice = { stop: DATA.network.stops[DATA.network.start], listeners: [] };

// Links are stored best first, so any stop of the slider is a first part of them.
const [excitatory, inhibitory] = [
  ["excitatory", DATA.network, "count", DATA.network.strengthName, COLOUR.blue],
  ["inhibitory", DATA.network.inhibitory, "inhibitory", "probability", COLOUR.inhibitory],
].map(([kind, stored, counter, strengthName, colour]) => {
  const [sources, targets, strengths] = ["sources", "targets", "strengths"].map((name) => (stored ? unpack(stored[name]) : []));
  const held = () => Math.min(choice.stop[counter], sources.length);
  const where = (test) => indices(held()).filter(test);
  const of = (ends) => where((link) => ends[link] === selection.cell);
  const [inputs, outputs] = [new Uint32Array(names.length), new Uint32Array(names.length)];
  const complete = () => held() === choice.stop[counter];
  return { kind, colour, sources, targets, strengths, strengthName, inputs, outputs, held, complete, where, of };
});
const linkSets = [excitatory, inhibitory];
const degrees = new Float32Array(names.length);
const strengthText = (name, value) => (name === "probability" ? value.toFixed(3) : value.toPrecision(3));

// A grouping's values are indices into its groups or, if it has none, a quantity. NaN stands for neither.
const groupings = DATA.network.groupings.map((each) => ({ ...each, values: unpack(each.values) }));
if (byId("level")) groupings.push({ name: "degree", values: degrees, groups: null, key: [] });

// Fills a menu with the groupings, and returns what gives the chosen one.
function groupingMenu(id, onchange, first) {
  byId(id).append(...groupings.map(({ name }) => new Option(name, name, false, name === first)));
  byId(id).onchange = onchange;
  return () => groupings[byId(id).selectedIndex - 1];
}

// The cells by group, or from the highest quantity down.
function orderBy(grouping) {
  if (!grouping) return indices(names.length);
  const rank = Array.from(grouping.values, (value) => (Number.isNaN(value) ? Number.MAX_VALUE : grouping.groups ? value : -value));
  return indices(names.length).sort((one, other) => rank[one] - rank[other]);
}

// Each cell's colour, and the entries of their key.
function colourBy(grouping) {
  if (!grouping) return { colours: names.map(() => COLOUR.ink), key: [] };
  const { name, values, groups } = grouping;
  const key = grouping.key.map(([label, colour]) => keyEntry(colour, label));
  let colour = (value) => grouping.colours[value];
  if (!groups) {
    const [low, high] = extremes(values), table = colourTable(PALETTES.quantity);
    colour = (value) => `rgb(${table[Math.round((255 * (value - low)) / (high - low || 1))].map(Math.round)})`;
    const marks = high > low ? ticks([low, high], 6, values.every(Number.isInteger)) : [low];
    key.unshift(...marks.map((mark) => keyEntry(colour(clamp(mark, low, high)), String(mark))));
  }
  return {
    colours: Array.from(values, (value) => (Number.isNaN(value) ? DATA.network.noGroup : colour(value))),
    key: [element("span", { className: "key" }, `${name}:`), ...key],
  };
}

{
  const { stops, start, limits, whyEmpty } = DATA.network;
  const slider = byId("level");
  const say = (selector, text) => document.querySelectorAll(selector).forEach((node) => (node.textContent = text));

  const countLinks = () => {
    degrees.fill(0);
    for (const set of linkSets) {
      for (const [counts, ends] of [[set.inputs, set.targets], [set.outputs, set.sources]]) {
        counts.fill(0);
        for (let link = 0, count = set.held(); link < count; link++) counts[ends[link]]++;
        counts.forEach((count, cell) => (degrees[cell] += count));
      }
    }
  };

  const follow = (index) => {
    const stop = (choice.stop = stops[index]);
    slider.value = index;
    slider.ariaValueText = byId("level-label").textContent = stop.label;
    byId("level-reset").hidden = byId("moved").hidden = index === start;
    for (const part of ["text", "recall", "inhibition", "outcome"]) say(`[data-says=${part}]`, stop[part]);
    say("#why-empty", stop.count ? "" : whyEmpty);
    const cut = linkSets.find((set) => !set.complete());
    say(".held", cut ? `This page holds only the strongest ${grouped(cut.held())} links of a kind, so lists and counts are incomplete.` : "");
    const items = limits[stop.count ? "some" : "empty"].map((text) => element("li", {}, text));
    byId("limits").replaceChildren(...(items.length ? [element("h3", {}, "What limits this result"), element("ul", {}, ...items)] : []));
    const rows = stop.trust.map((texts) => element("tr", {}, ...texts.map((text) => element("td", {}, text))));
    document.querySelector("#trust tbody")?.replaceChildren(...rows);
    countLinks();
    for (const listener of choice.listeners) listener();
  };
  if (slider) {
    follow(start);
    slider.oninput = () => follow(Number(slider.value));
    byId("level-reset").onclick = () => follow(start);
  }
}
