// The tables of links and of cells: every row, sorted, filtered and shown a page at a time.
{
  const PAGE_ROWS = 12, MOST_PRINTED = 2000;
  const collator = new Intl.Collator("en", { numeric: true });
  const isText = (value) => typeof value === "string";
  const brief = (value) => (isText(value) || Number.isInteger(value) ? String(value) : String(Number(value.toPrecision(3))));

  // A bound filters numbers. A whole value or name keeps the rows that equal it, and other text those that contain it.
  const filtered = (rows, { value, text = brief, cell }, typed) => {
    const wanted = typed.trim().toLowerCase();
    if (!wanted) return rows;
    rows = rows.filter((row) => value(row) !== null);
    const [, sign, orEqual, bound] = wanted.match(/^([<>])(=?)(.*)$/) ?? [];
    if (sign && !isText(value(rows[0]))) {
      const limit = Math.fround(bound);
      const passes = (number) => (number === limit ? orEqual : sign === ">" ? number > limit : number < limit);
      return bound ? rows.filter((row) => passes(Math.fround(value(row)))) : rows;
    }
    const equal = rows.filter((row) => text(value(row)).toLowerCase() === wanted || value(row) === Number(wanted));
    const whole = equal.length || (cell && names.some((name) => name.toLowerCase() === wanted));
    return whole ? equal : rows.filter((row) => isText(value(row)) && value(row).toLowerCase().includes(wanted));
  };

  // Rows without a value come last either way.
  const sorted = (rows, { value }, direction) => {
    const values = rows.map(value);
    const ranks = new Map([...new Set(values)].filter(isText).sort(collator.compare).map((text, rank) => [text, rank]));
    const keys = Float64Array.from(values, (each) => (each === null ? Number.MAX_VALUE : direction * (ranks.get(each) ?? each)));
    return indices(rows.length).sort((one, other) => keys[one] - keys[other]).map((index) => rows[index]);
  };

  // As in calwire's other files, an apostrophe keeps a spreadsheet from running text as a formula.
  const csvField = (value) => (isText(value) ? `"${value.replace(/^'*[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"` : value ?? "");

  // A column has a name and a value(row), and may have a title, a text(value) and the cell(row) that it leads to.
  const listing = (id, noun, columns, count) => {
    if (!byId(id)) return;
    const part = (selector) => byId(id).querySelector(selector);
    let rows, first, sortedBy, direction;

    const entry = (row, { value, text = brief, cell }) => {
      if (cell) return element("button", { className: "plain", onclick: () => showCell(cell(row)) }, value(row));
      return value(row) === null ? "" : text(value(row));
    };
    const show = (from, most = PAGE_ROWS) => {
      const page = rows.slice(from, from + most);
      part("tbody").replaceChildren(...page.map((row) => element("tr", {}, ...columns.map((column) => element("td", {}, entry(row, column))))));
      const among = rows.length < count() ? `, filtered from ${grouped(count())}` : "";
      const range = `${grouped(from + 1)} to ${grouped(from + page.length)} of ${grouped(rows.length)}`;
      part("output").textContent = `${page.length ? range : "No"} ${noun}${among}`;
      part(".earlier").disabled = from === 0;
      part(".later").disabled = from + most >= rows.length;
    };
    const update = () => {
      // Each filter sees every row, so that one never changes what another means.
      const all = indices(count()), passed = new Uint8Array(all.length);
      const active = columns.filter(({ filter }) => filter.value);
      for (const column of active) for (const row of filtered(all, column, column.filter.value)) passed[row]++;
      rows = all.filter((row) => passed[row] === active.length);
      if (sortedBy) rows = sorted(rows, sortedBy, direction);
      show((first = 0));
    };
    const sortBy = (column) => {
      direction = column === sortedBy ? -direction : count() && isText(column.value(0)) ? 1 : -1;
      sortedBy = column;
      for (const { heading } of columns) heading.removeAttribute("aria-sort");
      column.heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
      update();
    };

    for (const column of columns) {
      const title = column.title ?? column.name[0].toUpperCase() + column.name.slice(1).replace("_", " ");
      column.filter = element("input", { type: "search", placeholder: "Filter", ariaLabel: `Filter by ${title}`, oninput: update });
      const button = element("button", { className: "plain", onclick: () => sortBy(column) }, title);
      column.heading = element("th", { scope: "col" }, button, column.filter);
    }
    part("thead").append(element("tr", {}, ...columns.map(({ heading }) => heading)));
    part(".earlier").onclick = () => show((first -= PAGE_ROWS));
    part(".later").onclick = () => show((first += PAGE_ROWS));
    part(".csv").onclick = () => {
      const lines = [columns.map(({ name }) => name), ...rows.map((row) => columns.map(({ value, saved = (each) => each }) => saved(value(row))))];
      downloadText(`shown_${noun}.csv`, "text/csv", lines.map((line) => `${line.map(csvField)}\n`).join(""));
    };
    addEventListener("beforeprint", () => show(0, MOST_PRINTED));
    addEventListener("afterprint", () => show(first));
    choice.listeners.push(update);
    update();
  };

  // The table's rows are the excitatory links and then the inhibitory ones.
  const setOf = (row) => (row < excitatory.held() ? excitatory : inhibitory);
  const ofLink = (field) => (row) => (row < excitatory.held() ? excitatory[field][row] : inhibitory[field][row - excitatory.held()]);
  const [source, target] = [ofLink("sources"), ofLink("targets")];
  const coordinates = DATA.network.columns.filter(({ name }) => ["x", "y", "z"].includes(name));
  const distance = (row) => Math.hypot(...coordinates.map(({ values }) => values[source(row)] - values[target(row)]));
  const { strengthName } = excitatory, sixDigits = (value) => Number(value.toPrecision(6));
  const linkColumns = [
    { name: "source", cell: source, value: (row) => names[source(row)] },
    { name: "target", cell: target, value: (row) => names[target(row)] },
    DATA.network.inhibitory && { name: "kind", value: (row) => setOf(row).kind },
    { name: strengthName, value: ofLink("strengths"), text: (value) => strengthText(strengthName, value), saved: sixDigits },
    DATA.network.span && { name: "distance", title: "Distance (positions' unit)", value: distance, saved: sixDigits },
  ];
  listing("link-table", "links", linkColumns.filter(Boolean), () => excitatory.held() + inhibitory.held());

  const counts = {
    ...(byId("level") && { degree: degrees, inputs: excitatory.inputs, outputs: excitatory.outputs }),
    ...(DATA.network.inhibitory && { inhibitory_inputs: inhibitory.inputs, inhibitory_outputs: inhibitory.outputs }),
  };
  const cellColumns = [
    { name: "cell", cell: (row) => row, values: names },
    ...Object.entries(counts).map(([name, values]) => ({ name, values })),
    ...DATA.network.columns.map((column) => ({ ...column, text: column.label ? String : brief })),
  ];
  listing("cell-table", "cells", cellColumns.map((column) => ({ ...column, value: (row) => column.values[row] })), () => names.length);
}
