// A list of utterances that can be searched, for the report and for a comparison. Its filters live in the address.
const PAGE_SIZE = 25;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/gu;
const form = document.querySelector("form"), counter = document.getElementById("count");

async function loadRows() {
  try {
    const text = atob(document.getElementById("rows").textContent), bytes = new Uint8Array(text.length);
    for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
    return await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  } catch (error) {
    counter.textContent = `The utterances cannot be shown (${error.message}). Try a newer browser.`;
    throw error;
  }
}

// For an element with a split's text. All its references decide the direction, since one may start with a foreign word.
function writingOf(language, references) {
  const sample = references.slice(0, 300).join("").slice(0, 50_000), count = (pattern) => sample.match(pattern)?.length ?? 0;
  return { lang: language ?? "", dir: 2 * count(RIGHT_TO_LEFT) > count(/\p{L}/gu) ? "rtl" : "ltr" };
}

// Each step is a word that was said, the word that was heard for it, or both. Only a mistake has a `kind`.
// Between two matches, all that was said comes before all that was heard, so that each reads as a phrase.
function wordsOf(steps, isFollowed = () => false) {
  const runs = [];
  for (const step of steps) {
    if (runs.length && !step.kind === !runs.at(-1)[0].kind) runs.at(-1).push(step);
    else runs.push([step]);
  }
  let before = "";
  const spaced = (text) => {
    const joined = `${before} ${text}`, needsSpace = before && withoutAddedSpaces(joined).length === joined.length;
    before = text;
    return needsSpace ? " " : "";
  };
  const phrase = (tag, run, side) => {
    const [first, ...rest] = run.filter((step) => step[side]);
    const word = (step) => (isFollowed(step) ? make("mark", {}, step[side]) : step[side]);
    return first && [spaced(first[side]), make(tag, {}, word(first), rest.map((step) => [spaced(step[side]), word(step)]))];
  };
  return runs.map((run) => (run[0].kind ? [phrase("del", run, "said"), phrase("ins", run, "heard")] : phrase("span", run, "said")));
}

function markHits(item, terms) {
  if (!terms.length) return item;
  const escaped = terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll("'", "['’]"));
  const pattern = new RegExp(`(${escaped.toSorted((a, b) => b.length - a.length).join("|")})`, "iu");
  item.normalize();
  for (const element of all("dd, dd *, bdi", item)) {
    for (const node of [...element.childNodes].filter((each) => each.nodeType === Node.TEXT_NODE)) {
      const parts = node.data.normalize("NFC").split(pattern);
      if (parts.length > 1) node.replaceWith(make("span", {}, parts.map((part, n) => (n % 2 ? make("mark", {}, part) : part))));
    }
  }
  return item;
}

// `choose` gives the rows that the filters want, in order, each with its `id` and its folded text, `searched`.
function startListing(choose, draw) {
  const heading = document.getElementById("utterances"), chosen = document.getElementById("chosen");
  let wanted, found, page;

  function filter() {
    wanted = Object.fromEntries(new FormData(form));
    const terms = termsOf(wanted.search), id = fold(wanted.search.trim());
    found = choose(wanted).filter((row) => terms.every((term) => row.searched.includes(term)));
    const exact = new Set(id ? found.filter((row) => fold(row.id) === id) : []);
    if (exact.size) found = [...exact, ...found.filter((row) => !exact.has(row))];
    const set = [...form.elements].filter((field) => field.name && field.value);
    const said = (field) => `${field.labels[0].firstChild.data}: ${field.selectedOptions?.[0].text ?? field.value}`;
    chosen.textContent = set.map(said).join(" · ");
  }

  function turnTo(number) {
    page = Math.max(0, Math.min(number, Math.ceil(found.length / PAGE_SIZE) - 1));
    const first = page * PAGE_SIZE, shown = found.slice(first, first + PAGE_SIZE);
    dispatchEvent(new Event("turned"));
    document.getElementById("found").replaceChildren(...shown.map((row) => markHits(draw(row, wanted), termsOf(wanted.search))));
    counter.textContent = found.length
      ? `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(found.length)} utterances`
      : "No utterance fits all of these filters.";
    for (const button of all(".pager button")) button.disabled = button.value < 0 ? !page : first + PAGE_SIZE >= found.length;
  }

  function show(number) {
    turnTo(number);
    const address = new URLSearchParams(Object.entries({ ...wanted, page: page && page + 1 }).filter(([, value]) => value));
    history.replaceState(history.state, "", `#${address.toString() || "utterances"}`);
  }

  function goToTheList() {
    heading.focus({ preventScroll: true });
    (innerWidth < 600 && chosen.textContent ? chosen : heading).scrollIntoView();
  }

  function followTheAddress() {
    const address = new URLSearchParams(location.hash.slice(1));
    for (const field of form.elements) if (field.name) field.value = address.get(field.name) ?? "";
    for (const field of all("select", form)) if (field.selectedIndex < 0) field.value = "";
    filter();
    turnTo((parseInt(address.get("page")) || 1) - 1);
    if (location.hash.includes("=") && !history.state) goToTheList();
  }

  const update = () => (filter(), show(0));
  form.addEventListener("input", update);
  form.addEventListener("reset", () => setTimeout(update));
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const button of all(".pager button")) {
    button.addEventListener("click", () => {
      show(page + Number(button.value));
      counter.scrollIntoView({ block: "nearest" });
    });
  }
  addEventListener("popstate", followTheAddress);
  // A link to the filters that are set already changes no address.
  addEventListener("click", (event) => {
    if (event.target.closest("main a")?.href !== location.href) return;
    event.preventDefault();
    goToTheList();
  });
  followTheAddress();
}
