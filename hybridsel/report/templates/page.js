function sortBy(header) {
  const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of header.parentNode.cells) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
  const text = (row) => row.cells[header.cellIndex].textContent.trim();
  const value = (row) => Number(row.cells[header.cellIndex].dataset.value);
  const compare = header.classList.contains("n")
    ? (a, b) => value(a) - value(b)
    : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  const body = header.closest("table").tBodies[0];
  // Empty cells stay last in both directions.
  body.append(...[...body.rows].sort((a, b) => !text(a) - !text(b) || sign * compare(a, b)));
}

for (const header of document.querySelectorAll("th")) {
  header.addEventListener("click", () => sortBy(header));
  header.addEventListener("keydown", (event) => event.key === "Enter" && sortBy(header));
}
addEventListener("beforeprint", () => {
  for (const each of document.querySelectorAll("details")) each.open = true;
});
