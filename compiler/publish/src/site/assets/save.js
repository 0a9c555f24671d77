// Saves files that a page makes itself: its downloads when it is on disk, and its tables as CSV.

/** What a table's heading, its columns and its cells are called in the CSV of each page. */
const CSV_COLUMNS = new Map([
  ["access", ["Table", "Caller", "Access"]],
  ["compliance", ["Framework", "Control", "Support"]],
]);

/**
 * @param {string} name
 * @param {string[]} parts
 */
function save(name, parts) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * On disk a browser ignores `download`, and opens the file.
 * @param {HTMLAnchorElement} link
 */
function saveFromPage(link) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    /** @type {(string | {shown: string})[]} */
    const parts = JSON.parse(link.dataset.parts ?? "");
    const texts = parts.map((part) =>
      typeof part === "string" ? part : (document.querySelector(`#${part.shown} code`)?.textContent ?? ""),
    );
    save(link.getAttribute("href") ?? "", texts);
  });
}

/**
 * What a screen reader would say, on one line. So a tick gives its label. Causes inside it are left out.
 * @param {Node} node
 * @returns {string}
 */
function spoken(node) {
  if (!(node instanceof Element)) return node.textContent ?? "";
  const children = [...node.childNodes].filter((child) => !(child instanceof Element && child.matches(".causes")));
  const text = node.ariaLabel ?? children.map(spoken).join("");
  return node.matches("a, code, em, strong") ? text : ` ${text} `;
}

/**
 * A field that a spreadsheet keeps as text. An apostrophe goes before what it would run, and before what it
 * would read as a number or a date, such as the control 3.10. Where `;` separates fields, one starts there too.
 * @param {Node | string} content
 */
function csvField(content) {
  const text = (typeof content === "string" ? content : spoken(content)).replace(/\s+/g, " ").trim();
  const inert = text.replace(/(^|; ?)(?="*[-=+@－＝＋＠])/g, "$1'").replace(/^(?=\d[-\d.,:/ e%]*$)/i, "'");
  return `"${inert.replaceAll('"', '""')}"`;
}

/**
 * One record for each cell, since the tables have different columns. A row's `.sources` go with each, and a
 * cell's `.causes` have a field of their own, so that its answer can be filtered.
 * @param {string[]} columns
 */
function csv([tableName, columnName, cellName]) {
  /** @type {(Node | string)[][]} */
  const records = [];
  /** @type {Node | string} */
  let heading = "";
  const causeColumns = document.querySelector(".matrix .causes") ? ["Decided by"] : [];
  for (const element of document.querySelectorAll("main h2, table.matrix")) {
    if (!(element instanceof HTMLTableElement)) {
      heading = element;
      continue;
    }
    const [heads, ...rows] = [...element.rows].map((row) => [...row.cells]);
    for (const [head, ...cells] of rows) {
      const sources = cells.filter((cell) => cell.matches(".sources"));
      if (!records.length) {
        const sourceColumns = sources.map((cell) => heads[cell.cellIndex]);
        records.push([tableName, heads[0], columnName, cellName, ...causeColumns, ...sourceColumns]);
      }
      for (const cell of cells.filter((cell) => cell.hasChildNodes() && !sources.includes(cell))) {
        const causes = causeColumns.map(() => cell.querySelector(".causes") ?? "");
        records.push([heading, head, heads[cell.cellIndex], cell, ...causes, ...sources]);
      }
    }
  }
  // Without a byte order mark, Excel does not read UTF-8.
  return ["\ufeff", ...records.map((record) => `${record.map(csvField).join(",")}\r\n`)];
}

/**
 * @param {string} page
 * @param {string[]} columns
 */
function offerCsv(page, columns) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = "Export as CSV";
  button.addEventListener("click", () => save(`${page}.csv`, csv(columns)));
  document.querySelector("h1")?.after(button);
}

document.addEventListener("DOMContentLoaded", () => {
  const links = /** @type {NodeListOf<HTMLAnchorElement>} */ (document.querySelectorAll("a[data-parts]"));
  if (location.protocol === "file:") links.forEach(saveFromPage);
  const page = document.body.dataset.page ?? "";
  const columns = CSV_COLUMNS.get(page);
  if (columns && document.querySelector("table.matrix")) offerCsv(page, columns);
});
