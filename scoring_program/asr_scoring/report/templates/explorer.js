// The report's list of utterances. explorer.py describes the data.
const SHORT = { cer: 20, wer: 4 }; // A shorter reference counts as this long when it is judged how bad an utterance is.
const [DELETE, INSERT] = ["d", "i"];

const data = await loadRows();
const rows = data.splits.flatMap((split) => {
  const writing = writingOf(split.language, split.rows.map((row) => row[6]));
  return split.rows.map((row, n) => toRow(split, writing, row, n));
});
const sorted = new Map();

// Reading.

function toRow(split, writing, [id, speaker, charErrors, chars, wordErrors, words, reference, hypothesis, edits, note, ...written], n) {
  const groups = split.groups.map(({ labels, of }) => labels[of[n]]);
  const searched = fold([id, speaker, ...groups, reference, hypothesis, ...written].join("\n"));
  hypothesis ??= reference;
  return {
    split: split.name, writing, id, speaker, groups, charErrors, chars, wordErrors, words, reference, hypothesis, edits, note, searched,
    writtenReference: written[0] ?? reference,
    writtenHypothesis: written[1] ?? hypothesis,
    cer: (100 * charErrors) / Math.max(chars, 1),
    wer: (100 * wordErrors) / Math.max(words, 1),
    stream: split.streams[n],
    audio: split.audio[n],
  };
}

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

// Whether a step of an alignment is the confusion that the filters name.
function confusionOf(wanted) {
  const [said, heard] = [wanted.said, wanted.heard].map((text) => fold(text.trim()));
  return (step) => step.kind && (said || heard) && (!said || fold(step.said ?? "") === said) && (!heard || fold(step.heard ?? "") === heard);
}

function choose(wanted) {
  const shown = {
    wrong: (row) => row.charErrors || row.wordErrors,
    right: (row) => !row.charErrors && !row.wordErrors,
    empty: (row) => !row.hypothesis,
    streamed: (row) => row.stream,
  };
  const confused = [wanted.said, wanted.heard].map((text) => fold(text.trim())).filter(Boolean), isConfusion = confusionOf(wanted);
  const tests = [
    wanted.split && ((row) => row.split === wanted.split),
    wanted.show && (shown[wanted.show] ?? ((row) => row.stream?.faults.includes(wanted.show))),
    wanted.speaker && ((row) => row.speaker === wanted.speaker.trim()),
    ...data.columns.map((_, n) => wanted[`group${n}`] && ((row) => row.groups[n] === wanted[`group${n}`])),
    wanted.rate && ((row) => row[data.rate] >= Number(wanted.rate)),
    wanted.slow && ((row) => Math.max(row.stream?.ttft_stable ?? -1e12, row.stream?.ttlt ?? -1e12) >= Number(wanted.slow)),
    wanted.sort.startsWith("tt") && ((row) => row.stream),
    confused.length && ((row) => confused.every((word) => row.searched.includes(word)) && alignment(row).some(isConfusion)),
  ].filter(Boolean);
  const found = ordered(wanted.sort).filter((row) => tests.every((test) => test(row)));
  return wanted.order ? found.reverse() : found;
}

// Showing.

const link = (name, value) => make("a", { href: `#${new URLSearchParams({ [name]: value })}` }, make("bdi", {}, value));

function utterance(row, wanted) {
  const { stream, writing } = row, labels = row.groups.map((label, n) => label !== data.no_label && [", ", link(`group${n}`, label)]);
  const text = (name, said, otherwise) => [make("dt", {}, name), said ? make("dd", writing, said) : make("dd", {}, make("i", {}, otherwise))];
  const aligned = (name, steps) => [make("dt", {}, name), make("dd", { className: "words", ...writing }, wordsOf(steps, confusionOf(wanted)))];
  const pass = (name, said) => text(name, said && withoutAddedSpaces(said), said === null ? "absent" : "empty");
  return make("li", { className: "card" },
    make("p", {}, make("b", {}, make("bdi", {}, row.id)), ` in ${row.split}`, row.speaker && [", by ", link("speaker", row.speaker)], labels),
    make("dl", { className: "texts" },
      text("Reference", row.writtenReference, "The reference is empty."),
      text("Output", row.writtenHypothesis, row.note.includes("m") ? "No prediction was given." : "The output was empty."),
      aligned("As scored", alignment(row)),
      stream?.passes && [pass("Pass 1, batch", stream.passes[0]), pass("Pass 2, streaming", stream.passes[1])],
      stream?.difference && aligned("From Pass 1 to Pass 2", alignment(stream.difference))),
    make("p", { className: "soft" }, counts(row)),
    stream?.faults.map((rule) => make("p", { className: "bad" }, `${data.faults[rule]} (${rule}).`)),
    (row.audio || stream?.marks.length > 0) && timeline(row, data.bases),
    stream && latency(stream, writing),
  );
}

function counts(row) {
  const notes = {
    t: " Its references with and without disfluencies tie, so each counts half.",
    w: " The reference with disfluencies counted.",
    o: " The reference without disfluencies counted.",
    c: " It has more errors than that, but they are capped at the reference's length.",
  };
  if (!row.chars) return `With no words in its reference, it has no rate of its own. It adds ${row.charErrors} characters and ${row.wordErrors} words to the errors.`;
  return [
    `${row.charErrors} of ${row.chars} characters wrong (CER ${whole(row.cer)}%), `,
    `${row.wordErrors} of ${row.words} words wrong (WER ${whole(row.wer)}%).`,
    [...row.note].map((letter) => notes[letter]),
  ];
}

function latency(stream, writing) {
  const time = (name, total, parts) => total !== null && make("p", {}, `${data.estimate ? "Estimated " : ""}${name}: `, make("b", {}, `${whole(total)} ms`),
    parts && make("span", { className: "soft" }, ` = ${whole(parts[0])} waiting for audio + ${whole(parts[1])} computing + ${whole(parts[2])} backlog`));
  const table = (summary, headings, lines) => lines.length > 0 && make("details", {}, make("summary", {}, summary),
    make("table", {}, make("thead", {}, make("tr", {}, headings.map((name) => make("th", { className: "text" }, name)))),
      make("tbody", {}, lines.map((cells) => make("tr", {}, cells.map((cell) => make("td", { className: "text" }, cell)))))));
  const since = (at) => (at - (stream.onset ?? 0)).toFixed(2), heading = stream.onset === null ? "Seconds" : "Seconds after onset";
  return [
    time("TTFT-stable", stream.ttft_stable, stream.ttft_stable_parts),
    time("TTLT", stream.ttlt, stream.ttlt_parts),
    table(`Its partials${stream.left_out ? `, leaving out ${stream.left_out} later ones` : ""}`, [heading, "Change", "Text"],
      stream.marks.map(([at, text, kind]) => [since(at), kind, text ? make("bdi", writing, text) : "(empty)"])),
    table("Its words", [`${heading}, at its end`, "Word", "Shown after"],
      stream.words.map(([text, , to, delay]) => [since(to), make("bdi", writing, text), delay === null ? "missed" : `${whole(delay)} ms`])),
  ];
}

// Starting.

const options = (names) => [...new Set(names)].sort(collator.compare).slice(0, 2000).map((name) => new Option(name, name));
document.getElementById("speakers").append(...options(rows.map((row) => row.speaker)));
data.columns.forEach((_, n) => form.elements[`group${n}`].append(...options(rows.map((row) => row.groups[n]))));
startListing(choose, utterance);
