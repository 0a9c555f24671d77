// Searches and filters the list of policies, and keeps both in the address.

// Laying out a thousand results would hold up typing.
const FIRST_SHOWN = 100;

/**
 * @typedef {object} Entry
 * @property {HTMLElement} item
 * @property {string} text
 * @property {string[]} facets
 * @property {string[]} servers What may stand before a tool's name.
 * @property {string[]} globs The names that stand for many tools.
 */

/**
 * Without case or separators, so that `delete item` finds `delete_item`.
 * @param {string} text
 */
function folded(text) {
  return text.toLowerCase().replace(/[-_/.:\s]+/g, " ");
}

/**
 * The words of a query. What stands in quotes is one.
 * @param {string} query
 */
function terms(query) {
  const found = [...query.matchAll(/["“”]([^"“”]*)["“”]?|[^\s"“”]+/g)];
  return found.map(([word, phrase]) => folded(phrase ?? word).trim());
}

/**
 * @param {HTMLElement} item
 * @returns {Entry}
 */
function entryOf(item) {
  /** @type {Record<"facets" | "phrases" | "servers" | "globs", string[]>} */
  const { facets, phrases, servers, globs } = JSON.parse(item.dataset.search ?? "");
  const text = folded([item.textContent, ...phrases].join("|"));
  return { item, text, facets, servers: servers.map((name) => `${folded(name)} `), globs: globs.map(folded) };
}

/**
 * @param {string} glob
 * @param {string} name
 */
function fits(glob, name) {
  const literal = glob.replace(/[\\^$+()[\]{}|]/g, "\\$&");
  return new RegExp(`^${literal.replaceAll("?", ".").replace(/\*+/g, ".*")}$`).test(name);
}

/**
 * Whether the entry has the term or its singular, or lists the tool of which the term is the full name.
 * @param {Entry} entry
 * @param {string} term
 */
function holds({ text, servers, globs }, term) {
  if (text.includes(term.replace(/(?<=[a-z]{4})s$/, ""))) return true;
  const tools = servers.filter((server) => term.startsWith(server)).map((server) => term.slice(server.length));
  return tools.some((tool) => text.includes(`|${tool}`) || globs.some((glob) => fits(glob, tool) || fits(glob, term)));
}

/**
 * Fills the fields from the address, and returns a sentence for each part of it that the site does not know.
 * @param {(HTMLInputElement | HTMLSelectElement)[]} fields
 * @param {URLSearchParams} given
 */
function restore(fields, given) {
  const unknown = [];
  for (const [name, value] of given) {
    const field = fields.find((one) => one.name === name);
    if (field instanceof HTMLSelectElement && ![...field.options].some((option) => option.value === value)) {
      // As an option it matches nothing. Otherwise the filter would fall back to "Any".
      field.add(new Option(value));
      unknown.push(`No policy has the ${name} “${value}”.`);
    }
    if (field) field.value = value;
    else if (name !== "all") unknown.push(`There is no filter “${name}”, so it is ignored.`);
  }
  return unknown;
}

/**
 * @param {HTMLFormElement} form
 * @param {Record<"count" | "more" | "unknown", HTMLElement>} parts
 */
function offerSearch(form, { count, more, unknown }) {
  const box = /** @type {HTMLInputElement} */ (form.elements.namedItem("q"));
  const filters = [...form.querySelectorAll("select")];
  const fields = [box, ...filters];
  const items = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("#policies > li"));
  const entries = [...items].map(entryOf);
  /** @param {boolean} isAll */
  const show = (isAll) => {
    const sought = terms(box.value);
    const wanted = filters.filter(({ value }) => value).map(({ name, value }) => `${name}=${value}`);
    const matches = entries.filter(
      (entry) => wanted.every((one) => entry.facets.includes(one)) && sought.every((term) => holds(entry, term)),
    );
    const shown = new Set(isAll ? matches : matches.slice(0, FIRST_SHOWN));
    for (const entry of entries) {
      entry.item.hidden = !shown.has(entry);
    }
    count.textContent = matches.length ? `${matches.length} of ${entries.length} match` : "No policy matches.";
    more.textContent = `Show all ${matches.length}`;
    more.hidden = matches.length === shown.size;
    return matches;
  };
  /** @param {boolean} isAll */
  const change = (isAll) => {
    const query = new URLSearchParams(fields.filter(({ value }) => value).map(({ name, value }) => [name, value]));
    if (isAll) query.set("all", "1");
    try {
      history.replaceState(null, "", `?${query}`);
    } catch {
      // Some browsers forbid it for a page on disk. The search works without it.
    }
    unknown.hidden = true;
    return show(isAll);
  };
  more.addEventListener("click", () => change(true)[FIRST_SHOWN].item.querySelector("a")?.focus());
  form.addEventListener("input", () => change(false));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const first = entries.find(({ item }) => !item.hidden);
    first?.item.querySelector("a")?.focus();
  });
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.ctrlKey && !event.metaKey && document.activeElement !== box) {
      event.preventDefault();
      box.focus();
    }
  });
  const given = new URLSearchParams(location.search);
  unknown.textContent = restore(fields, given).join(" ");
  unknown.hidden = !unknown.textContent;
  form.hidden = false;
  show(given.has("all"));
}

document.addEventListener("DOMContentLoaded", () => {
  const [form, count, more, unknown] = ["finder", "count", "more", "unknown"].map((id) => document.getElementById(id));
  if (form instanceof HTMLFormElement && count && more && unknown) offerSearch(form, { count, more, unknown });
});
