// @ts-check
// Brings a live page up to date each minute, and keeps what the reader has typed, opened, scrolled and focused.

const everyMinute = 60_000;
const focusable = "main :is(a[href], input, select, button, summary, [tabindex])";

/**
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
function all(selector) {
  return Array.from(document.querySelectorAll(selector));
}

/**
 * Tells an element from the others of a page, in a way that outlasts a change of their order.
 * @param {Element} element
 * @returns {string}
 */
function nameOf(element) {
  const name = element.getAttribute("href") ?? element.getAttribute("name") ?? element.getAttribute("aria-label");
  return element.tagName + " " + (name ?? "");
}

/**
 * Notes which element has the focus.
 * @returns {() => void} gives it to its like in the new page
 */
function noteFocus() {
  const focused = document.activeElement;
  if (!focused?.matches(focusable)) {
    return () => {};
  }

  const alike = () => all(focusable).filter((element) => nameOf(element) === nameOf(focused));
  const place = alike().findIndex((element) => element === focused);
  return () => (alike()[place] ?? alike()[0])?.focus({ preventScroll: true });
}

/**
 * Shows a newer page's content. Forms stay the very elements that they are, with all that is typed in them.
 * @param {Document} fresh
 * @returns {void}
 */
function show(fresh) {
  const focusAgain = noteFocus();
  const forms = all("main form");
  const areOpen = all("main details").map((details) => details.hasAttribute("open"));
  const scrolled = all("main .scroll").map((box) => box.scrollLeft);

  for (const part of [".notices", "main", "footer"]) {
    document.querySelector(part)?.replaceChildren(...Array.from(fresh.querySelector(part)?.childNodes ?? []));
  }
  document.body.toggleAttribute("data-reloads", fresh.body.hasAttribute("data-reloads"));

  all("main form").forEach((form, n) => form.replaceWith(forms[n] ?? form));
  all("main details").forEach((details, n) => details.toggleAttribute("open", areOpen[n] ?? false));
  all("main .scroll").forEach((box, n) => (box.scrollLeft = scrolled[n] ?? 0));
  document.dispatchEvent(new Event("reloaded"));
  focusAgain();
}

/** @returns {Promise<void>} */
async function reload() {
  const isCopying = document.getSelection()?.type === "Range";
  if (!document.body.hasAttribute("data-reloads") || document.hidden || isCopying) {
    return;
  }

  try {
    const answer = await fetch(location.href);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!fresh.querySelector("main")) {
      throw new Error(answer.statusText);
    }
    show(fresh);
  } catch {
    const notice = document.createElement("span");
    notice.className = "notice";
    notice.textContent = "Out of date: this page could not be reloaded";
    document.querySelector(".notices")?.replaceChildren(notice);
  }
}

setInterval(reload, everyMinute);
document.addEventListener("visibilitychange", reload);
