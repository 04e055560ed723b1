// A table that sorts, filters and pages its items, beside the chosen one.

const ROWS_PER_PAGE = 25;
const COLLATOR = new Intl.Collator("en", { numeric: true });

// `columns` are {name, hint, value, digits}; `filters` are {name, value}, each a
// menu of the values that occur. `words` gives an item's searchable text.
function browser({ items, columns, filters, words, summary, detail, choose }) {
  let [matching, page, chosen, sorting] = [items, 0, null, null];
  const search = html("input", { type: "search", placeholder: "Search", oninput: refresh });
  const menus = filters.map(({ name, value }) => {
    const options = [...new Set(items.map(value))].sort(COLLATOR.compare);
    return html("select", { "aria-label": name, onchange: refresh, hidden: options[1] ? null : "" },
      html("option", {}, `Any ${name}`),
      options.map((option) => html("option", { value: option }, option)));
  });
  const headings = columns.map((column) =>
    html("th", { class: column.digits == null ? null : "number", title: column.hint },
      button(column.name, () => {
        sorting = { column, sign: sorting?.column === column ? -sorting.sign : 1 };
        refresh();
      })));
  const [body, status, place] = [html("tbody"), html("p", { role: "status" }), html("span")];
  const [back, forward] = [["Previous", -1], ["Next", 1]].map(([label, by]) =>
    button(label, () => select(matching[(page + by) * ROWS_PER_PAGE])));

  function refresh() {
    const wanted = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    matching = items.filter((item) =>
      menus.every((menu, i) => !menu.selectedIndex || filters[i].value(item) === menu.value) &&
      wanted.every((word) => words(item).toLowerCase().includes(word)));
    if (sorting) {
      const { column: { value, digits }, sign } = sorting;
      const compare = digits == null ? COLLATOR.compare : (a, b) => (a ?? -1) - (b ?? -1);
      matching.sort((a, b) => sign * compare(value(a), value(b)));
    }
    headings.forEach((heading, i) => heading.setAttribute("aria-sort",
      sorting?.column !== columns[i] ? "none" : sorting.sign > 0 ? "ascending" : "descending"));
    status.textContent = summary(matching);
    select(matching[0]);
  }

  function select(item) {
    chosen = item;
    page = Math.max(0, Math.floor(matching.indexOf(item) / ROWS_PER_PAGE));
    const pages = Math.max(1, Math.ceil(matching.length / ROWS_PER_PAGE));
    const rows = matching.slice(page * ROWS_PER_PAGE, (page + 1) * ROWS_PER_PAGE);
    body.replaceChildren(...rows.map((row) =>
      html("tr", { "aria-current": row === item, onclick: () => select(row) },
        columns.map(({ value, digits }) => digits == null
          ? html("td", { title: value(row) }, value(row))
          : html("td", { class: "number" }, value(row)?.toFixed(digits))))));
    place.textContent = `Page ${count(page + 1)} of ${count(pages)}`;
    [back.disabled, forward.disabled] = [page === 0, page === pages - 1];
    detail.hidden = !item;
    if (item) choose(item);
  }

  function onkeydown(event) {
    const next = matching[matching.indexOf(chosen) + { ArrowUp: -1, ArrowDown: 1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    select(next);
  }

  refresh();
  return html("div", { class: "columns" },
    html("div", {},
      html("div", { class: "controls" }, search, menus),
      status,
      html("div", { class: "scroller", tabindex: 0, onkeydown },
        html("table", { class: "list" }, html("thead", {}, html("tr", {}, headings)), body)),
      html("div", { class: "controls" }, back, forward, place)),
    detail);
}
