// An entry's point, number, name and row light up together. What is under the pointer decides, or else the arrow keys.
for (const figure of all("figure.chart")) {
  const section = figure.closest(".linked"), tooltip = figure.querySelector(".tooltip");
  const tooltips = new Map(JSON.parse(figure.dataset.tooltips).map(([key, text]) => [String(key), text])), keys = [...tooltips.keys()];
  let chosen;

  function light(key) {
    chosen = key;
    for (const each of all(".lit", section)) each.classList.remove("lit");
    for (const each of all(`[data-entry="${key}"]`, section)) each.classList.add("lit");
    tooltip.textContent = "";
  }

  function describe(x, y) {
    const name = figure.querySelector(".names .lit");
    if (name && !name.matches(":hover")) name.parentElement.scrollTop = name.offsetTop - name.parentElement.offsetTop - 40;
    const frame = figure.getBoundingClientRect();
    tooltip.textContent = tooltips.get(chosen) ?? "";
    tooltip.style.left = `${Math.max(0, Math.min(x - frame.left + 14, figure.firstElementChild.offsetWidth + 20 - tooltip.offsetWidth))}px`;
    tooltip.style.top = `${y - frame.top - tooltip.offsetHeight - 14}px`;
  }

  function describeAtItsPoint() {
    const point = all("path.lit", figure).map((each) => each.getBoundingClientRect()).findLast((box) => box.width);
    if (point) describe(point.x + point.width / 2, point.y + point.height / 2);
  }

  for (const name of ["pointermove", "pointerdown"]) {
    section.addEventListener(name, (event) => {
      light(event.target.closest("[data-entry]")?.dataset.entry);
      if (event.target.closest("svg")) describe(event.clientX, event.clientY);
      else if (figure.contains(event.target)) describeAtItsPoint();
    });
  }
  section.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && light());

  const steps = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, PageDown: 20, PageUp: -20, End: Infinity, Home: -Infinity };
  figure.querySelector(".plot").addEventListener("keydown", (event) => {
    if (event.key === "Escape") light();
    if (!(event.key in steps)) return;
    event.preventDefault();
    light(keys[Math.max(0, Math.min(keys.length - 1, keys.indexOf(chosen) + steps[event.key]))]);
    describeAtItsPoint();
  });

  // A search of the table shows in the chart too.
  section.querySelector("table").addEventListener("shown", () => {
    const unmatched = new Set(all("tr.unmatched", section).map((row) => row.dataset.entry));
    for (const each of all("svg [data-entry]", figure)) each.classList.toggle("dim", unmatched.has(each.dataset.entry));
  });
}
