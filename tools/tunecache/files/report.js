"use strict";
const collator = new Intl.Collator(undefined, { numeric: true });

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const keyed = [...body.rows].map((row) => ({ row, cell: row.cells[heading.cellIndex] }));
  const numeric = "value" in keyed[0].cell.dataset;
  const before = heading.getAttribute("aria-sort");
  // Figures start with the largest, and texts with A.
  const descending = before ? before === "ascending" : numeric;
  for (const item of keyed) item.key = numeric ? Number(item.cell.dataset.value) : item.cell.textContent;
  const compare = numeric ? (a, b) => a - b : collator.compare;
  keyed.sort((a, b) => (descending ? -1 : 1) * compare(a.key, b.key));
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
  body.replaceChildren();
  for (const { row } of keyed) body.append(row);
}

// Headings line up with their cells, and columns with nothing in them go.
for (const table of document.querySelectorAll("table")) {
  const rows = [...table.tBodies[0].rows];
  for (const heading of table.tHead.rows[0].cells) {
    const cells = rows.map((row) => row.cells[heading.cellIndex]);
    heading.classList.toggle("number", cells[0].classList.contains("number"));
    if (cells.every((cell) => !cell.firstChild)) for (const cell of [heading, ...cells]) cell.hidden = true;
    heading.addEventListener("click", () => sortBy(heading));
  }
  table.addEventListener("click", (event) => event.target.closest(".long")?.classList.toggle("open"));
}

document.getElementById("filter").addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const row of document.querySelectorAll("tbody tr")) {
    row.hidden = ![...row.cells].some((cell) => cell.textContent.toLowerCase().includes(wanted));
  }
});
