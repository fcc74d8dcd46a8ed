// A table sorts by any column. A long one can be searched too, and shows its first rows until it is asked for all.
const ROWS_TO_SEARCH = 12, FIRST_ROWS = 25;

function sortKey(cell) {
  const text = cell.textContent.trim();
  if (!text || text === "n/a") return null;
  const number = cell.matches(".text, th:not(.short)") ? NaN : parseFloat(text.replace(/^< |,/g, ""));
  return Number.isNaN(number) ? text : number;
}

function compareKeys(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "number" && typeof b === "number" ? a - b : collator.compare(a, b));
}

for (const table of all("table.sortable").filter((each) => each.tBodies[0].rows.length > 1)) {
  const body = table.tBodies[0], rows = [...body.rows], headings = all("thead th", table), frame = table.parentElement;
  const texts = new Map(rows.map((row) => [row, fold([...row.cells].map((cell) => cell.textContent).join("\n"))]));
  let state = { column: null, direction: 1, search: "", showsAll: false };

  const search = make("input", { type: "search", placeholder: "Search", dir: "auto", ariaLabel: `Search the table: ${table.ariaLabel}` });
  const more = make("button", { hidden: true, onclick: () => show({ showsAll: !state.showsAll }) });
  const count = make("output", { className: "soft" });

  function show(changes) {
    state = { ...state, ...changes };
    const { column, direction, showsAll } = state, terms = termsOf(state.search);
    const inOrder = column === null ? rows : rows.toSorted((a, b) => compareKeys(sortKey(a.cells[column]), sortKey(b.cells[column]), direction));
    let found = 0;
    for (const row of inOrder) {
      const fits = terms.every((term) => texts.get(row).includes(term));
      row.classList.toggle("unmatched", !fits);
      row.hidden = !fits || (++found > FIRST_ROWS && !showsAll);
    }
    body.append(...inOrder);
    headings.forEach((heading, n) => (heading.ariaSort = n === column ? (direction > 0 ? "ascending" : "descending") : null));
    search.value = state.search;
    more.hidden = found <= FIRST_ROWS;
    more.textContent = showsAll ? `Show the first ${FIRST_ROWS}` : `Show all ${whole(found)}`;
    count.textContent = terms.length ? `${whole(found)} of ${whole(rows.length)} rows fit.` : "";
    table.dispatchEvent(new Event("shown"));
  }

  headings.forEach((heading, n) => {
    const onclick = () => show({ column: n, direction: state.column === n ? -state.direction : 1 });
    heading.append(make("button", { onclick }, ...heading.childNodes));
  });
  if (rows.length > ROWS_TO_SEARCH) {
    search.addEventListener("input", () => show({ search: search.value }));
    frame.previousElementSibling.append(search);
    frame.after(make("p", {}, more, " ", count));
    show({});
  }
  keepers.push({ save: () => state, load: show });
}
