// The utterances on which runs differ. differences.py describes the data.
const MOST_CHANGES = 3000; // Past this many words, two texts are shown whole, one after the other.
const data = await loadRows();

const rows = data.splits.flatMap((split) => {
  const writing = writingOf(split.language, split.rows.map((row) => row[2][0]));
  return split.rows.map(([id, speaker, references, hypotheses, counts, lengths]) => {
    const losses = data.letters.map((_, n) => (data.sign * of(counts, n)) / Math.max(of(lengths, n), 1));
    const [least, most] = [Math.min(...losses), Math.max(...losses)];
    const searched = fold([id, speaker, ...new Set([...references, ...hypotheses])].join("\n"));
    return { split: split.name, writing, id, speaker, references, hypotheses, counts, lengths, losses, least, most, searched };
  });
});
// A difference weighs more in a longer utterance, up to about a sentence.
const size = (row) => (row.most - row.least) * Math.min(Math.max(row.lengths[0], 1), 60);
rows.sort((a, b) => size(b) - size(a));

function of(values, run) {
  return values[run] ?? values[0];
}

// By Myers's method. With many runs there are too many alignments to store, and only those on show are needed.
function alignment(reference, hypothesis) {
  const [said, heard] = [reference, hypothesis].map((text) => (text ? text.split(" ") : []));
  const reached = []; // For each number of changes, how many of the words said are reached on each diagonal.
  const isInsertion = (changes, n) => n === 0 || (n < changes && reached[changes - 1][n - 1] < reached[changes - 1][n]);
  const startOf = (changes, n) => (!changes ? 0 : isInsertion(changes, n) ? reached[changes - 1][n] : reached[changes - 1][n - 1] + 1);
  const stepsTo = (changes, n) => {
    const steps = [];
    for (; changes >= 0; changes--) {
      const start = startOf(changes, n), diagonal = 2 * n - changes;
      for (let i = reached[changes][n] - 1; i >= start; i--) steps.push({ said: said[i] });
      if (changes && isInsertion(changes, n)) steps.push({ kind: "extra", heard: heard[start - diagonal - 1] });
      else if (changes) {
        steps.push({ kind: "missing", said: said[start - 1] });
        n--;
      }
    }
    return steps.reverse();
  };
  for (let changes = 0; changes <= MOST_CHANGES; changes++) {
    reached.push(new Int32Array(changes + 1));
    for (let n = 0; n <= changes; n++) {
      const diagonal = 2 * n - changes;
      let i = startOf(changes, n);
      while (i < said.length && said[i] === heard[i - diagonal]) i++;
      reached[changes][n] = i;
      if (i >= said.length && i - diagonal >= heard.length) return stepsTo(changes, n);
    }
  }
  return [...said.map((word) => ({ kind: "missing", said: word })), ...heard.map((word) => ({ kind: "extra", heard: word }))];
}

function choose(wanted) {
  const has = (row, run, loss) => run === "" || (row.least < row.most && row.losses[run] === loss);
  return rows.filter((row) => has(row, wanted.best, row.least) && has(row, wanted.worst, row.most));
}

// Runs with one output share a line. The best come first.
function utterance(row) {
  const runs = [...data.letters.keys()].sort((a, b) => row.losses[a] - row.losses[b]);
  const outputs = Map.groupBy(runs, (run) => row.hypotheses[run]);
  return make("li", { className: "card" },
    make("p", {}, make("b", {}, make("bdi", {}, row.id)), ` in ${row.split}`, row.speaker && [", by ", make("bdi", {}, row.speaker)]),
    make("dl", { className: "texts" },
      make("dt", {}, "Reference"), make("dd", row.writing, withoutAddedSpaces(row.references[0])),
      [...outputs].map(([hypothesis, [run, ...others]]) => [
        make("dt", {}, make("b", {}, [run, ...others].map((n) => data.letters[n]).join(", ")), `: ${of(row.counts, run)} of ${of(row.lengths, run)} ${data.counted}`),
        hypothesis
          ? make("dd", { className: "words", ...row.writing }, wordsOf(alignment(of(row.references, run), hypothesis)))
          : make("dd", {}, make("i", {}, "The output was empty.")),
      ])));
}

startListing(choose, utterance);
