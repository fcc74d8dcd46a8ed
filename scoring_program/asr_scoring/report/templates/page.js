// What every page's scripts use. They are joined into one module: this, tables.js, the page's own, and place.js.

// Each is { save, load }, for a part of the page whose state Reload and Back are to keep.
const keepers = [];
const collator = new Intl.Collator(undefined, { numeric: true });
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const whole = (value) => Math.round(value).toLocaleString("en");

// Users' text is only ever appended as text.
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

// Scoring puts spaces between the characters of these scripts, and their readers do not.
const UNSPACED = "\\p{scx=Han}\\p{scx=Hiragana}\\p{scx=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const ADDED_SPACE = new RegExp(` (?<=[${UNSPACED}] )(?=[${UNSPACED}])`, "gu");
const withoutAddedSpaces = (text) => text.replace(ADDED_SPACE, "");

function fold(text) {
  return /[^\0-~]/.test(text) ? withoutAddedSpaces(text.normalize("NFC").toLowerCase().replaceAll("’", "'")) : text.toLowerCase();
}

// A search finds what has all of its words. Words in double quotes must stand together.
function termsOf(search) {
  return [...search.matchAll(/"([^"]+)"|[^\s"]+/g)].map(([word, phrase]) => fold(phrase ?? word));
}

for (const group of all(".tabs")) {
  const panels = [...group.children];
  const tabs = panels.map((panel, n) => make("button", { role: "tab", onclick: () => choose(n) }, panel.querySelector("h3").textContent));
  const chosen = () => panels.findIndex((panel) => !panel.hidden);
  const choose = (number) => panels.forEach((panel, n) => {
    Object.assign(panel, { role: "tabpanel", ariaLabel: tabs[n].textContent, hidden: n !== number });
    Object.assign(tabs[n], { ariaSelected: n === number, tabIndex: n === number ? 0 : -1 });
  });
  const onkeydown = (event) => {
    const step = { ArrowRight: 1, ArrowLeft: tabs.length - 1 }[event.key];
    if (!step) return;
    choose((chosen() + step) % tabs.length);
    tabs[chosen()].focus();
  };
  group.prepend(make("div", { role: "tablist", onkeydown }, tabs));
  choose(0);
  keepers.push({ save: chosen, load: choose });
}
