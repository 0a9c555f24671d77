// Keeps a served page up to date with the saved specs, and says when it cannot be.

const INTERVAL = 500;

const notice = /** @type {HTMLElement} */ (document.getElementById("live"));
/** @type {string | undefined} */
let shownVersion;

/** @param {string} text */
function say(text) {
  if (notice.textContent !== text) notice.textContent = text;
  notice.hidden = !text;
}

async function poll() {
  try {
    /** @type {{version: string, failure: string | null}} */
    const { version, failure } = await (await fetch("/playground/status")).json();
    say(failure ? `The site is not up to date with the saved specs. ${failure}` : "");
    const isNew = version !== (shownVersion ?? version);
    shownVersion = version;
    // The playground cancels this, and keeps its editor as it is.
    if (isNew && document.dispatchEvent(new Event("specssaved", { cancelable: true }))) location.reload();
  } catch {
    say("The server does not answer. Start it again with gatewright site --serve.");
  }
  setTimeout(poll, INTERVAL);
}

poll();
