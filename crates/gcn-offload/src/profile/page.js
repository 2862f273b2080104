// @ts-check

/**
 * Sorts a table by one column. Numbers begin with the largest, and a second click reverses.
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} heading
 * @returns {void}
 */
function sortBy(table, heading) {
  const isNumber = heading.classList.contains("number");
  const before = heading.getAttribute("aria-sort");
  const descends = before ? before === "ascending" : isNumber;
  table.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
  heading.setAttribute("aria-sort", descends ? "descending" : "ascending");

  /** @type {(a: HTMLTableRowElement, b: HTMLTableRowElement) => number} */
  const ascending = (a, b) => {
    const [x, y] = [a.cells[heading.cellIndex], b.cells[heading.cellIndex]];
    return isNumber
      ? Number(x.dataset.value) - Number(y.dataset.value)
      : String(x.textContent).localeCompare(String(y.textContent), undefined, { numeric: true });
  };
  const body = table.tBodies[0];
  const rows = [...body.rows].sort((a, b) => (descends ? ascending(b, a) : ascending(a, b)));
  rows.forEach((row) => body.append(row));
}

for (const table of document.querySelectorAll("table")) {
  for (const heading of table.querySelectorAll("th")) {
    heading.addEventListener("click", () => sortBy(table, heading));
  }
}
