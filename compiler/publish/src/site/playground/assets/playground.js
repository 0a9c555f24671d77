// Sends the draft to the compiler as it is typed, and shows each answer.

import { Editor } from "./editor.js";

/**
 * @typedef {import("./editor.js").Problem} Problem
 * @typedef {{path: string, id: string | null, text: string}} Spec
 * @typedef {{name: string, call: Record<string, string>}} Example
 * @typedef {{id: string, direction: string, examples: Example[], html: string | null}} Compiled
 * @typedef {{problems: Problem[], policy: Compiled | null}} Answer
 */

// Comparing takes far longer than compiling, so it waits for a pause in the typing.
const PAUSE = 300;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const specList = /** @type {HTMLSelectElement} */ (element("spec"));
const exampleList = /** @type {HTMLSelectElement} */ (element("examples"));
const form = /** @type {HTMLFormElement} */ (element("call"));
const tabs = [...element("views").querySelectorAll("button")];
const editor = new Editor(element("editor"), onEdit);

/** @type {Spec[]} */
let specs = [];
/** @type {Spec} */
let spec = { path: "", id: null, text: "" };
/** @type {Example[]} */
let examples = [];
let view = "trial";
let shownHtml = "";
let wantsFirstExample = false;
let pause = 0;

/**
 * @param {string} route
 * @param {object} [question]
 */
async function ask(route, question) {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(question) };
  const response = await fetch(`playground/${route}`, question && post);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/**
 * A task that never runs twice at once. However often it is called meanwhile, it runs once more.
 * @param {() => Promise<void>} task
 */
function oneAtATime(task) {
  let [isRunning, isDue] = [false, false];
  return async () => {
    isDue = true;
    if (isRunning) return;
    isRunning = true;
    while (isDue) {
      isDue = false;
      await task().catch((error) => {
        element("summary").textContent = `No answer: ${error.message}`;
      });
    }
    isRunning = false;
  };
}

const draft = () => ({ path: spec.path, text: editor.text, view });

/** @param {ReturnType<typeof draft>} sent */
const isCurrent = (sent) => sent.path === spec.path && sent.text === editor.text && sent.view === view;

const check = oneAtATime(async () => {
  const sent = draft();
  /** @type {Answer} */
  const { problems, policy } = await ask("check", { ...sent, call: Object.fromEntries(new FormData(form)) });
  if (!isCurrent(sent)) return;
  showProblems(problems);
  element("stale").hidden = policy !== null;
  if (policy) showPolicy(policy);
  element("panel").ariaBusy = "false";
  clearTimeout(pause);
  const compares = policy !== null && view === "changes";
  element("comparing").hidden = !compares;
  if (compares) pause = window.setTimeout(compare, shownHtml ? PAUSE : 0);
});

const compare = oneAtATime(async () => {
  const sent = draft();
  const { html } = await ask("changes", sent);
  if (!isCurrent(sent)) return;
  show(html);
  element("comparing").hidden = true;
});

function refresh() {
  element("panel").ariaBusy = "true";
  check();
}

/** @param {Problem[]} problems */
function showProblems(problems) {
  editor.mark(problems);
  const items = problems.map(({ severity, place, message, range }) => {
    const [item, button] = [document.createElement("li"), document.createElement("button")];
    Object.assign(button, { type: "button", className: severity, textContent: `${place}: ${severity}: ${message}` });
    if (range) button.addEventListener("click", () => editor.select(range));
    item.append(button);
    return item;
  });
  element("problems").replaceChildren(...items);
  const found = ["No problems, and the examples pass.", "1 problem."][items.length] ?? `${items.length} problems.`;
  const summary = editor.text === spec.text ? found : `${found} The draft is not saved: copy it into the file.`;
  if (element("summary").textContent !== summary) element("summary").textContent = summary;
}

/** @param {Compiled} policy */
function showPolicy(policy) {
  element("content-name").textContent = policy.direction === "egress" ? "Response" : "Arguments, as JSON";
  if (wantsFirstExample || JSON.stringify(policy.examples) !== JSON.stringify(examples)) {
    examples = policy.examples;
    exampleList.replaceChildren(new Option(""), ...examples.map(({ name }) => new Option(name)));
  }
  if (wantsFirstExample && examples.length) {
    exampleList.selectedIndex = 1;
    queueMicrotask(takeExample);
  }
  wantsFirstExample = false;
  if (policy.html === null) return;
  show(policy.html);
  // A page's links are written for its place in the site.
  for (const link of element("view").querySelectorAll("a")) {
    link.href = new URL(link.getAttribute("href") ?? "", `${location.origin}/policies/${policy.id}.html`).href;
    link.target = "_blank";
  }
}

/** @param {string} html The server has escaped the user's text in it. */
function show(html) {
  if (html === shownHtml) return;
  shownHtml = html;
  element("view").innerHTML = html;
  element("view").dispatchEvent(new Event("codeshown", { bubbles: true }));
}

function takeExample() {
  for (const [name, value] of Object.entries(examples[exampleList.selectedIndex - 1]?.call ?? {})) {
    /** @type {HTMLInputElement} */ (form.elements.namedItem(name)).value = value;
  }
  refresh();
}

/** A draft lasts as long as its tab, so that a visit to another page does not lose it. */
function onEdit() {
  const isSaved = editor.text === spec.text;
  element("revert").toggleAttribute("disabled", isSaved);
  refresh();
  if (isSaved) sessionStorage.removeItem(spec.path);
  else sessionStorage.setItem(spec.path, editor.text);
}

/** @param {string} name */
function chooseView(name) {
  view = name;
  for (const tab of tabs) tab.ariaPressed = String(tab.value === name);
  form.hidden = name !== "trial";
  show("");
  history.replaceState(null, "", `?${new URLSearchParams({ spec: spec.path, view })}`);
  refresh();
}

/** @param {Spec} chosen */
function openSpec(chosen) {
  spec = chosen;
  specList.value = spec.path;
  editor.open(sessionStorage.getItem(spec.path) ?? spec.text);
  form.reset();
  wantsFirstExample = true;
  chooseView(view);
  onEdit();
}

/** The editor follows its file, unless it holds a draft. */
const loadSpecs = oneAtATime(async () => {
  specs = await ask("specs");
  specList.replaceChildren(...specs.map(({ path }) => new Option(path, path)));
  const wanted = new URLSearchParams(location.search).get("spec");
  const chosen = specs.find(({ path, id }) => wanted && [path, id].includes(wanted)) ?? specs[0];
  if (!chosen) throw new Error("there is no spec to edit");
  if (chosen.path !== spec.path) return openSpec(chosen);
  const follows = editor.text === spec.text && chosen.text !== spec.text;
  spec = chosen;
  specList.value = spec.path;
  if (follows) editor.replace(spec.text);
  onEdit();
});

specList.addEventListener("change", () => openSpec(specs[specList.selectedIndex]));
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target }) => {
  if (target !== exampleList) exampleList.selectedIndex = 0;
  takeExample();
});
for (const tab of tabs) tab.addEventListener("click", () => chooseView(tab.value));
element("revert").addEventListener("click", () => editor.replace(spec.text));
element("copy").addEventListener("click", async () => {
  await navigator.clipboard.writeText(editor.text);
  element("copy").textContent = "Copied";
  setTimeout(() => element("copy").replaceChildren("Copy spec"), 2000);
});
document.addEventListener("specssaved", (event) => {
  event.preventDefault();
  loadSpecs();
});

view = tabs.find(({ value }) => value === new URLSearchParams(location.search).get("view"))?.value ?? view;
loadSpecs();
