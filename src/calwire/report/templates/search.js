// The search box. Only a whole name chooses a cell: a part of one could belong to another.
{
  const MOST_SUGGESTED = 20;
  const box = byId("cell-name");
  const plain = (text) => text.trim().toLowerCase();
  const holding = () => names.filter((name) => plain(name).includes(plain(box.value)));
  box.oninput = () => {
    byId("not-found").textContent = "";
    byId("cell-names").replaceChildren(...holding().slice(0, MOST_SUGGESTED).map((name) => new Option(name, name)));
  };
  box.onchange = byId("search").onsubmit = (event) => {
    event.preventDefault();
    const alike = holding().filter((name) => plain(name) === plain(box.value));
    const cell = names.indexOf(alike.length === 1 ? alike[0] : box.value);
    const hint = holding().length ? ` Did you mean \u201c${holding()[0]}\u201d?` : "";
    byId("not-found").textContent = cell < 0 && box.value ? `No cell is named \u201c${box.value}\u201d.${hint}` : "";
    if (cell < 0) selection.choose(null);
    else showCell(cell);
  };
}

function showCell(cell) {
  selection.choose(cell);
  byId("trace-title").closest("section").scrollIntoView();
}
