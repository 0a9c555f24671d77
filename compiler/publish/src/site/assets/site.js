// Adds the theme switch and the copy buttons. Every page can be read without them.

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

// This runs before the first paint, so the other theme never flashes.
const savedTheme = ifAllowed(() => localStorage.getItem("gatewright-theme"));
if (savedTheme) document.documentElement.dataset.theme = savedTheme;

document.addEventListener("DOMContentLoaded", () => {
  const theme = document.getElementById("theme");
  if (theme) offerThemes(theme);
});

// The playground shows new code after the page has loaded.
for (const name of ["DOMContentLoaded", "codeshown"]) {
  document.addEventListener(name, () => document.querySelectorAll(".code > pre:first-child").forEach(offerCopy));
}
