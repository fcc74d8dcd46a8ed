// The report's list of utterances. explorer.py describes the data. The filters live in the address, after its #.
const PAGE_SIZE = 25;
const SHORT = { cer: 20, wer: 4 }; // A shorter reference counts as this long when it is judged how bad an utterance is.
const [REPLACE, DELETE, INSERT] = ["r", "d", "i"];

const form = document.querySelector("form");
const list = document.getElementById("found");
const player = document.querySelector("audio");
const collator = new Intl.Collator(undefined, { numeric: true });
const sorted = new Map();
let data, rows, found, page = 0, playing = null;

// Reading.

async function load() {
  const text = atob(document.getElementById("rows").textContent);
  const bytes = new Uint8Array(text.length);
  for (let n = 0; n < text.length; n++) bytes[n] = text.charCodeAt(n);
  data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  rows = data.splits.flatMap((split) => split.rows.map((row, n) => toRow(split, row, n)));
}

function toRow(split, [id, speaker, charErrors, chars, wordErrors, words, reference, hypothesis, edits, note], n) {
  hypothesis ??= reference;
  const groups = split.groups.map(({ labels, of }) => labels[of[n]]);
  return {
    split: split.name, id, speaker, groups, charErrors, chars, wordErrors, words, reference, hypothesis, edits, note,
    cer: (100 * charErrors) / Math.max(chars, 1),
    wer: (100 * wordErrors) / Math.max(words, 1),
    stream: split.streams[n],
    audio: split.audio[n],
    searched: fold([id, speaker, ...groups, reference, hypothesis].join("\n")),
  };
}

function fold(text) {
  return text.normalize("NFC").toLowerCase();
}

// Each step is a word that was said, the word that was heard for it, or both.
function alignment(row) {
  const [said, heard] = [row.reference, row.hypothesis].map((text) => (text ? text.split(" ") : []));
  const steps = [];
  let i = 0, j = 0;
  for (const [, kind, place] of row.edits.matchAll(/(\D)(\d+)/g)) {
    while (i < Number(place)) steps.push({ said: said[i++], heard: heard[j++] });
    steps.push({ kind, said: kind === INSERT ? null : said[i++], heard: kind === DELETE ? null : heard[j++] });
  }
  while (i < said.length) steps.push({ said: said[i++], heard: heard[j++] });
  return steps;
}

// Choosing.

function ordered(by) {
  const badness = (row) =>
    data.rate === "cer" ? row.charErrors / Math.max(row.chars, SHORT.cer) : row.wordErrors / Math.max(row.words, SHORT.wer);
  const highest = {
    "": badness, cer: (row) => row.cer, wer: (row) => row.wer, errors: (row) => row.charErrors,
    ttft: (row) => row.stream?.ttft_stable ?? -1e12, ttlt: (row) => row.stream?.ttlt ?? -1e12,
  }[by];
  const name = (row) => ({ id: row.id, text: row.reference, speaker: row.speaker })[by] ?? row.groups[by.slice(5)];
  if (!sorted.has(by)) {
    const keyed = rows.map((row) => [highest ? highest(row) : name(row), row]);
    keyed.sort(highest ? (a, b) => b[0] - a[0] : (a, b) => collator.compare(a[0], b[0]));
    sorted.set(by, keyed.map((pair) => pair[1]));
  }
  return sorted.get(by);
}

function tests(wanted) {
  const shown = {
    wrong: (row) => row.charErrors || row.wordErrors,
    right: (row) => !row.charErrors && !row.wordErrors,
    empty: (row) => !row.hypothesis,
    streamed: (row) => row.stream,
  };
  const [search, said, heard] = [wanted.search, wanted.said, wanted.heard].map((text) => fold(text.trim()));
  const isMistake = (step) =>
    step.kind && (!said || fold(step.said ?? "") === said) && (!heard || fold(step.heard ?? "") === heard);
  return [
    wanted.split && ((row) => row.split === wanted.split),
    wanted.show && (shown[wanted.show] ?? ((row) => row.stream?.faults.includes(wanted.show))),
    wanted.speaker && ((row) => row.speaker === wanted.speaker.trim()),
    ...data.columns.map((_, n) => wanted[`group${n}`] && ((row) => row.groups[n] === wanted[`group${n}`])),
    wanted.rate && ((row) => row[data.rate] >= Number(wanted.rate)),
    wanted.slow && ((row) => Math.max(row.stream?.ttft_stable ?? -1e12, row.stream?.ttlt ?? -1e12) >= Number(wanted.slow)),
    wanted.sort.startsWith("tt") && ((row) => row.stream),
    search && ((row) => row.searched.includes(search)),
    (said || heard) && ((row) => row.searched.includes(said) && row.searched.includes(heard) && alignment(row).some(isMistake)),
  ].filter(Boolean);
}

function filter() {
  const wanted = Object.fromEntries(new FormData(form));
  const all = tests(wanted);
  found = ordered(wanted.sort).filter((row) => all.every((test) => test(row)));
  if (wanted.order) found.reverse();
  turnTo(0);
  return new URLSearchParams(Object.entries(wanted).filter(([, value]) => value));
}

// Showing. Users' text is only ever appended as text.

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const whole = (value) => Math.round(value).toLocaleString("en");
const link = (name, value) => make("a", { href: `#${new URLSearchParams({ [name]: value })}` }, make("bdi", {}, value));

function turnTo(number) {
  page = number;
  const first = page * PAGE_SIZE, shown = found.slice(first, first + PAGE_SIZE);
  stop();
  list.replaceChildren(...shown.map(utterance));
  document.getElementById("count").textContent = found.length
    ? `${whole(first + 1)} to ${whole(first + shown.length)} of ${whole(found.length)} utterances`
    : "No utterance fits all of these filters.";
  for (const button of document.querySelectorAll(".pager button")) {
    button.disabled = button.value < 0 ? !page : first + PAGE_SIZE >= found.length;
  }
}

function utterance(row) {
  const labels = row.groups.map((label, n) => label !== data.no_label && [", ", link(`group${n}`, label)]);
  return make("li", {},
    make("p", {}, make("b", {}, make("bdi", {}, row.id)), ` in ${row.split}`, row.speaker && [", by ", link("speaker", row.speaker)], labels),
    make("p", { className: "soft" }, counts(row)),
    !row.hypothesis && make("p", {}, make("i", {}, row.note.includes("m") ? "No prediction was given." : "The output was empty.")),
    make("p", { className: "words", dir: "auto" }, words(row)),
    row.stream && streaming(row.stream),
    row.audio && listening(row),
  );
}

function counts(row) {
  const notes = {
    t: " Its references with and without disfluencies tie, so each counts half.",
    w: " The reference with disfluencies counted.",
    o: " The reference without disfluencies counted.",
    c: " It has more errors than that, but they are capped at the reference's length.",
  };
  return [
    `${row.charErrors} of ${row.chars} characters wrong (CER ${whole(row.cer)}%), `,
    `${row.wordErrors} of ${row.words} words wrong (WER ${whole(row.wer)}%).`,
    [...row.note].map((letter) => notes[letter]),
  ];
}

// Between two matches, all that was said comes before all that was heard, so that each reads as a phrase.
function words(row) {
  const parts = [];
  let said = [], heard = [];
  for (const step of [...alignment(row), { said: "" }]) {
    if (step.kind) {
      if (step.said) said.push(step.said);
      if (step.heard) heard.push(step.heard);
      continue;
    }
    if (said.length) parts.push(make("del", {}, said.join(" ")), " ");
    if (heard.length) parts.push(make("ins", {}, heard.join(" ")), " ");
    parts.push(`${step.said} `);
    [said, heard] = [[], []];
  }
  return make("span", {}, parts.reduce((all, part) => (all.append(part), all), new DocumentFragment()));
}

function streaming(stream) {
  const time = (name, total, parts) => total !== null && make("p", {}, `${name}: `, make("b", {}, `${whole(total)} ms`),
    parts && ` = ${whole(parts[0])} waiting for audio + ${whole(parts[1])} computing + ${whole(parts[2])} backlog`);
  const text = (name, said) => [make("dt", {}, name), make("dd", { dir: "auto" }, said || make("i", {}, said === null ? "absent" : "empty"))];
  const prefix = data.estimate ? "Estimated " : "";
  return [
    stream.faults.map((rule) => make("p", { className: "bad" }, `${data.faults[rule]} (${rule}).`)),
    stream.passes && make("dl", { className: "utterance" }, text("Pass 1, batch", stream.passes[0]), text("Pass 2, streaming", stream.passes[1]),
      stream.difference && [make("dt", {}, "From Pass 1 to Pass 2"), make("dd", { className: "words", dir: "auto" }, words(stream.difference))]),
    time(`${prefix}TTFT-stable`, stream.ttft_stable, stream.ttft_stable_parts),
    time(`${prefix}TTLT`, stream.ttlt, stream.ttlt_parts),
    stream.marks.length > 0 && partials(stream),
  ];
}

function partials(stream) {
  const onset = stream.onset ?? 0, end = Math.max(stream.audio_end, stream.marks.at(-1)[0], 0.1);
  const mark = (className, from, to) => {
    const element = make("i", { className });
    element.style.left = `${(100 * from) / end}%`;
    if (to) element.style.width = `${(100 * (to - from)) / end}%`;
    return element;
  };
  const cell = (text, tag = "td") => make(tag, { className: "text", dir: "auto" }, text);
  const heading = stream.onset === null ? "Seconds" : "Seconds after onset";
  const left = stream.left_out ? `, leaving out ${stream.left_out} later ones` : "";
  return [
    make("div", { className: "track" }, mark("speech", onset, stream.audio_end), stream.marks.map(([at, , kind]) => mark(kind, at))),
    make("details", {}, make("summary", {}, `Its partials${left}`),
      make("p", { className: "soft" }, `The band runs from ${stream.onset === null ? "the start" : `the onset of speech, at ${onset} s,`} to the end of the audio. A dot adds text, a ring revises it, and the square is the final.`),
      make("table", {}, make("thead", {}, make("tr", {}, [heading, "Change", "Text"].map((name) => cell(name, "th")))),
        make("tbody", {}, stream.marks.map(([at, text, kind]) => make("tr", {}, cell((at - onset).toFixed(2)), cell(kind), cell(text || "(empty)")))))),
  ];
}

// Listening.

function listening(row) {
  const [path, start, end] = row.audio, status = make("output", { className: "bad" });
  const button = (label, from) => {
    const element = make("button", { ariaPressed: "false" }, label);
    element.addEventListener("click", () => (playing === element ? stop() : play(element, path, from, end, status)));
    return element;
  };
  return make("p", {}, button("Listen", start), " ", row.stream?.onset > 0 && button("Listen from the onset", start + row.stream.onset), " ", status);
}

function stop() {
  player.pause();
  if (playing) playing.ariaPressed = "false";
  playing = null;
}

async function play(button, path, from, to, status) {
  stop();
  playing = button;
  button.ariaPressed = "true";
  for (const base of data.bases) {
    player.src = `${base}${path}#t=${from}${to ? `,${to}` : ""}`;
    try {
      return await player.play();
    } catch (error) {
      if (error.name === "AbortError") return;
    }
  }
  stop();
  status.textContent = "It cannot be played: the data folder has moved, or this browser lacks its format.";
}

// Starting.

function followTheAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const field of form.elements) if (field.name) field.value = wanted.get(field.name) ?? "";
  for (const field of form.querySelectorAll("select")) if (field.selectedIndex < 0) field.value = "";
  filter();
  if (location.hash) showTheList();
}

function showTheList() {
  document.getElementById("utterances").focus({ preventScroll: true });
  document.getElementById(location.hash.includes("=") && innerWidth < 600 ? "count" : "utterances").scrollIntoView();
}

load().then(() => {
  const options = (names) => [...new Set(names)].sort(collator.compare).slice(0, 2000).map((name) => new Option(name, name));
  document.getElementById("speakers").append(...options(rows.map((row) => row.speaker)));
  data.columns.forEach((_, n) => form.elements[`group${n}`].append(...options(rows.map((row) => row.groups[n]))));
  const update = () => history.replaceState(null, "", `#${filter().toString() || "utterances"}`);
  form.addEventListener("input", update);
  form.addEventListener("reset", () => setTimeout(update));
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const button of document.querySelectorAll(".pager button")) {
    button.addEventListener("click", () => {
      turnTo(page + Number(button.value));
      document.getElementById("count").scrollIntoView({ block: "nearest" });
    });
  }
  player.addEventListener("pause", () => player.paused && stop());
  addEventListener("hashchange", followTheAddress);
  // A link to the filters that are set already changes no address.
  addEventListener("click", (event) => event.target.closest("a")?.href === location.href && showTheList());
  followTheAddress();
}, (error) => {
  document.getElementById("count").textContent = `The utterances cannot be shown (${error.message}). Try a newer browser.`;
});
