const player = document.querySelector("audio");
let playing = null;

function stop() {
  player.pause();
  playing?.setAttribute("aria-pressed", "false");
  playing = null;
}

// A timer would overshoot, and the point is to hear whether any speech comes before the onset.
function watch(button) {
  if (playing !== button) return;
  if (player.ended || player.currentTime >= Number(button.dataset.to)) stop();
  else requestAnimationFrame(() => watch(button));
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[data-from]");
  if (!button) return;
  const wasPlaying = playing === button;
  stop();
  if (wasPlaying) return;
  const clip = button.closest("figure");
  playing = button;
  button.setAttribute("aria-pressed", "true");
  player.src = `${clip.dataset.url}#t=${button.dataset.from}`;
  player.play().then(
    () => watch(button),
    (error) => {
      if (error.name === "AbortError") return;
      stop();
      clip.querySelector("output").textContent = "It cannot be played. Keep this page in the data folder.";
    },
  );
});
