const scroller = document.querySelector(".scroller");
const headings = [...document.querySelectorAll("th")];
const names = new Intl.Collator(undefined, { numeric: true });
headings.forEach((heading, column) => heading.addEventListener("click", () => {
  const isAscending = heading.ariaSort ? heading.ariaSort === "descending" : column === 0;
  headings.forEach(other => other.removeAttribute("aria-sort"));
  heading.ariaSort = isAscending ? "ascending" : "descending";
  const sign = isAscending ? 1 : -1;
  const body = document.querySelector("tbody");
  body.append(...[...body.rows].sort((first, second) => {
    const [a, b] = [first.cells[column], second.cells[column]];
    if (column === 0) return sign * names.compare(a.textContent, b.textContent);
    // Cells with no figure go last in either direction.
    return !a.dataset.key - !b.dataset.key || sign * (a.dataset.key - b.dataset.key);
  }));
  scroller.scrollTop = 0;
}));

// The browser goes to a row with no regard for the headings above it.
for (const link of document.querySelectorAll("a[href^='#row-']")) {
  link.addEventListener("click", () => setTimeout(() => scroller.scrollIntoView()));
}
