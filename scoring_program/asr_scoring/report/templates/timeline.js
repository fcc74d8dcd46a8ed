// One utterance on one axis of time: its waveform, its words and its partials. It plays from any point.
const PIXELS_A_SECOND = 130, WIDEST = 30_000; // Where there are words to make room for.
const player = document.querySelector("audio");
let playing = null; // The button of the utterance that plays.

function stop() {
  player.pause();
  if (playing) playing.ariaPressed = "false";
  playing = null;
}

addEventListener("turned", stop);

// `follow` is given the time as it passes. The result is whether the recording could be found.
async function play(button, addresses, from, to, follow) {
  stop();
  playing = button;
  button.ariaPressed = "true";
  for (const address of addresses) {
    player.src = `${address}#t=${from},${to}`;
    try {
      await player.play();
    } catch (error) {
      if (error.name === "AbortError") return true;
      continue;
    }
    const source = player.src, tick = () => {
      if (playing !== button || player.src !== source) return;
      follow(player.currentTime);
      if (player.paused) stop();
      else requestAnimationFrame(tick);
    };
    tick();
    return true;
  }
  stop();
  return false;
}

// `peaks` has a hexadecimal digit for the loudness of each part of the clip.
function waveform(peaks, share) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  const heights = [...peaks].map((digit) => parseInt(digit, 16) + 0.3);
  const side = (sign) => heights.map((height, n) => `${n + 0.5} ${sign * height}`);
  path.setAttribute("d", `M0 0L${[...side(-1), `${peaks.length} 0`, ...side(1).reverse()].join("L")}Z`);
  svg.setAttribute("viewBox", `0 -17 ${peaks.length / share} 34`);
  svg.setAttribute("preserveAspectRatio", "none");
  svg.ariaHidden = "true";
  svg.append(path);
  return svg;
}

function timeline({ id, audio, stream, writing }, bases) {
  const [path, start, seconds, peaks] = audio ?? [], marks = stream?.marks ?? [], words = stream?.words ?? [];
  const end = 1.01 * Math.max(seconds ?? 0, stream?.audio_end ?? 0, marks.at(-1)?.[0] ?? 0, 0.1);
  const width = words.length ? Math.min(WIDEST, PIXELS_A_SECOND * end) : 0;
  const at = (from, element, to) => {
    element.style.left = `${(100 * from) / end}%`;
    if (to) element.style.width = `${(100 * (to - from)) / end}%`;
    return element;
  };
  const lane = (name, children) => children.length > 0 && make("div", { className: `lane ${name}`, ariaHidden: "true" }, children);
  const step = [0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 300].find((each) => end / each <= Math.max(width, innerWidth / 1.5) / 55) ?? 900;
  const ticks = Array.from({ length: Math.ceil(end / step) }, (_, n) => at(n * step, make("span", {}, `${+(n * step).toFixed(1)} s`)));

  const slider = make("input", { type: "range", min: 0, max: end, step: "any", value: 0, ariaLabel: `The time in ${id}, in seconds` });
  const shown = make("bdi", writing), status = make("output", { className: "bad" });
  const moveTo = (time) => {
    slider.value = time;
    shown.textContent = marks.findLast(([when]) => when <= time)?.[1] ?? "";
    shown.parentElement?.firstChild.replaceWith(`Shown at ${time.toFixed(1)} s: `);
  };
  const playFrom = async (time) => {
    if (!audio || time >= seconds) return;
    const isFound = await play(button, bases.map((base) => base + path), start + time, start + seconds, (now) => moveTo(now - start));
    status.textContent = isFound ? "" : "It cannot be played: the data folder has moved, or this browser lacks its format.";
  };
  const button = make("button", { ariaPressed: "false", onclick: () => (playing === button ? stop() : playFrom(0)) }, "Listen");
  slider.addEventListener("input", () => (stop(), moveTo(slider.valueAsNumber)));
  slider.addEventListener("change", () => playFrom(slider.valueAsNumber));

  const lanes = make("div", {},
    peaks && waveform(peaks, seconds / end),
    lane("spoken", words.map(([text, from, to, delay]) => at(from, make("span", { className: delay === null ? "missed" : "" }, text), to))),
    lane("partials", marks.map(([when, , kind]) => at(when, make("i", { className: kind })))),
    lane("axis", ticks),
    stream?.onset > 0 && at(stream.onset, make("i", { className: "onset" })),
    slider,
  );
  lanes.style.minWidth = `${width}px`;
  return [
    make("div", { className: "timeline" }, lanes),
    make("p", {},
      audio && [button, " "],
      audio && stream?.onset > 0 && [make("button", { onclick: () => playFrom(stream.onset) }, "Listen from the onset"), " "],
      marks.length > 0 && make("span", { className: "soft" }, " ", shown), " ", status),
  ];
}
