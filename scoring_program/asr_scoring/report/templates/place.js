// Reload and Back keep the place: each entry of the browser's history holds what was open, in focus and in view.
const focusable = () => all("a, button, input, select, summary, [tabindex]");
let pendingNote;

function notePlace() {
  clearTimeout(pendingNote);
  history.replaceState({
    kept: keepers.map((keeper) => keeper.save()),
    open: all("details").map((each) => each.open),
    focus: focusable().indexOf(document.activeElement),
    scroll: scrollY,
  }, "");
}

function returnToPlace() {
  const place = history.state;
  clearTimeout(pendingNote);
  if (place?.kept.length !== keepers.length) return; // It is a new entry, or the page has been written anew.
  keepers.forEach((keeper, n) => keeper.load(place.kept[n]));
  all("details").forEach((each, n) => (each.open = place.open[n]));
  focusable()[place.focus]?.focus({ preventScroll: true });
  scrollTo(0, place.scroll);
}

history.scrollRestoration = "manual";
returnToPlace();
addEventListener("popstate", returnToPlace);
for (const name of ["click", "input", "keyup", "toggle", "scroll"]) {
  addEventListener(name, () => {
    clearTimeout(pendingNote);
    pendingNote = setTimeout(notePlace, 150);
  }, true);
}
addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  notePlace();
  // An address with an equals sign holds a list's filters, which a link to a section is not to clear.
  if (link.closest("nav") && location.hash.includes("=")) {
    event.preventDefault();
    history.pushState(history.state, "");
    document.querySelector(link.hash).focus({ preventScroll: true });
    document.querySelector(link.hash).scrollIntoView();
  }
});
