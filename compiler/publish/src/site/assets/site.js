// Adds the theme switch, search and copy buttons. Every page can be read without them.

// Laying out a thousand results would hold up typing.
const FIRST_SHOWN = 100;

/**
 * Runs something that a browser may forbid, as some do for a page opened from disk.
 * @template T
 * @param {() => T} action
 * @returns {T | undefined}
 */
function ifAllowed(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** @param {HTMLElement} button */
function offerThemes(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : system.matches);
  const show = () => button.setAttribute("aria-pressed", String(isDark()));
  button.addEventListener("click", () => {
    const theme = isDark() ? "light" : "dark";
    root.dataset.theme = theme;
    ifAllowed(() => localStorage.setItem("gatewright-theme", theme));
    show();
  });
  system.addEventListener("change", show);
  show();
  button.hidden = false;
}

/** @param {Element} block */
function offerCopy(block) {
  const button = document.createElement("button");
  button.type = "button";
  button.textContent = "Copy";
  button.setAttribute("aria-live", "polite");
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(block.textContent ?? "");
      button.textContent = "Copied";
    } catch {
      // A page served over plain HTTP has no `navigator.clipboard`.
      getSelection()?.selectAllChildren(block);
      button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
    }
    setTimeout(() => {
      button.textContent = "Copy";
    }, 2000);
  });
  block.before(button);
}

/**
 * Without case or separators, so that `delete item` finds `delete_item`.
 * @param {string} text
 */
function folded(text) {
  return text.toLowerCase().replace(/[-_/\s]+/g, " ");
}

/**
 * @param {HTMLFormElement} form
 * @param {Element} count
 * @param {HTMLElement} more
 */
function offerSearch(form, count, more) {
  const box = /** @type {HTMLInputElement} */ (form.elements.namedItem("q"));
  const filters = [...form.querySelectorAll("select")];
  const fields = [box, ...filters];
  const items = /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("#policies > li"));
  const entries = [...items].map((item) => ({
    item,
    text: folded(`${item.textContent} ${item.dataset.keywords}`),
    facets: /** @type {string[]} */ (JSON.parse(item.dataset.facets ?? "[]")),
  }));
  const show = (most = FIRST_SHOWN) => {
    const words = box.value.split(/\s+/).map(folded);
    const wanted = filters.filter(({ value }) => value).map(({ name, value }) => `${name}=${value}`);
    const matches = entries.filter(
      ({ text, facets }) => words.every((word) => text.includes(word)) && wanted.every((one) => facets.includes(one)),
    );
    const shown = new Set(matches.slice(0, most));
    for (const entry of entries) {
      entry.item.hidden = !shown.has(entry);
    }
    count.textContent = matches.length ? `${matches.length} of ${entries.length} match` : "No policy matches.";
    more.textContent = `Show all ${matches.length}`;
    more.hidden = matches.length <= most;
    return matches;
  };
  more.addEventListener("click", () => show(Infinity)[FIRST_SHOWN].item.querySelector("a")?.focus());
  const given = new URLSearchParams(location.search);
  for (const field of fields) {
    field.value = given.get(field.name) ?? "";
  }
  form.addEventListener("input", () => {
    show();
    const query = new URLSearchParams(fields.filter(({ value }) => value).map(({ name, value }) => [name, value]));
    ifAllowed(() => history.replaceState(null, "", `?${query}`));
  });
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
  form.hidden = false;
  show();
}

// This runs before the first paint, so the other theme never flashes.
const savedTheme = ifAllowed(() => localStorage.getItem("gatewright-theme"));
if (savedTheme) document.documentElement.dataset.theme = savedTheme;

document.addEventListener("DOMContentLoaded", () => {
  const [theme, finder, count, more] = ["theme", "finder", "count", "more"].map((id) => document.getElementById(id));
  if (theme) offerThemes(theme);
  if (finder instanceof HTMLFormElement && count && more) offerSearch(finder, count, more);
  document.querySelectorAll(".code > pre").forEach(offerCopy);
});
