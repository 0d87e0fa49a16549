function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  const figure = header.closest("figure");
  for (const other of figure.querySelectorAll("th")) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const cells = [...header.closest("table").tBodies[0].rows].map((row) => row.cells[header.cellIndex]);
  const text = (index) => cells[index].textContent.trim();
  const value = (index) => Number(cells[index].dataset.value);
  const compare = header.classList.contains("n")
    ? (a, b) => value(a) - value(b)
    : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  // Empty cells stay last in both directions.
  const order = [...cells.keys()].sort((a, b) => !text(a) - !text(b) || sign * compare(a, b));
  // A wide table is split into blocks, whose rows must stay in step.
  for (const body of figure.querySelectorAll("tbody")) {
    const rows = [...body.rows];
    body.append(...order.map((index) => rows[index]));
  }
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  for (const fold of document.querySelectorAll("details")) {
    if (fold.contains(target) || fold === target.firstElementChild) fold.open = true;
  }
  target.scrollIntoView();
}

// A button turns Enter and Space into a click.
for (const header of document.querySelectorAll("th")) header.addEventListener("click", () => sortBy(header));
for (const link of document.querySelectorAll("nav a")) link.addEventListener("click", () => reveal(link.hash));
addEventListener("hashchange", () => reveal(location.hash));
reveal(location.hash);
addEventListener("beforeprint", () => {
  const folded = document.querySelectorAll("details:not([open])");
  for (const each of folded) each.open = true;
  addEventListener("afterprint", () => folded.forEach((each) => (each.open = false)), { once: true });
});
