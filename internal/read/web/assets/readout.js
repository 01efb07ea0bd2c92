// @ts-check
// Shows hover text to those who cannot hover: on a tap, on focus, and by the arrow keys within a chart or a table.

const titled = "[title], :has(> title)";
const groups = "main :is(.plot, .drawing, table, .brief)";
const readout = /** @type {HTMLOutputElement} */ (document.querySelector("output.readout"));

/**
 * @param {Element | null | undefined} element
 * @returns {void}
 */
function tell(element) {
  document.querySelector(".told")?.classList.remove("told");
  element?.classList.add("told");
  readout.value = element?.getAttribute("title") ?? element?.querySelector(":scope > title")?.textContent ?? "";
}

/**
 * @param {Event} event
 * @returns {void}
 */
function tellOfTarget(event) {
  const element = event.target instanceof Element ? event.target.closest(titled) : null;
  tell(element?.closest("main") ? element : null);
}

/**
 * @param {KeyboardEvent} event
 * @returns {void}
 */
function step(event) {
  const group = event.target;
  if (event.key === "Escape") {
    tell(null);
  }
  if (!(group instanceof Element) || !group.matches(groups) || event.altKey) {
    return;
  }

  const items = Array.from(group.querySelectorAll(titled));
  const place = items.findIndex((item) => item.classList.contains("told"));
  const last = items.length - 1;
  /** @type {Record<string, number>} */
  const places = { ArrowRight: place + 1, ArrowLeft: place < 0 ? last : place - 1, Home: 0, End: last };
  const item = items[places[event.key]];
  if (item) {
    event.preventDefault();
    tell(item);
    item.scrollIntoView({ block: "nearest", inline: "nearest" });
  }
}

/** @returns {void} */
function offerGroups() {
  for (const group of document.querySelectorAll(groups)) {
    if (group.querySelector(titled)) {
      group.setAttribute("tabindex", "0");
    }
  }
}

document.addEventListener("click", tellOfTarget);
document.addEventListener("focusin", tellOfTarget);
document.addEventListener("keydown", step);
document.addEventListener("reloaded", offerGroups);
offerGroups();
