// Names the point that is nearest to the pointer or a finger. The arrow keys go from point to point.
for (const figure of document.querySelectorAll("figure.chart")) {
  const descriptions = JSON.parse(figure.dataset.descriptions);
  const drawings = [...figure.querySelectorAll("svg")].map((svg) => ({ svg, places: JSON.parse(svg.dataset.places) }));
  let chosen = -1;

  const choose = (indexes) => {
    chosen = indexes[0];
    figure.querySelector("output").textContent = indexes.slice(0, 5).map((index) => descriptions[index]).join(" ");
    for (const { svg, places } of drawings) {
      const ring = svg.querySelector(".ring");
      ring.setAttribute("cx", places[chosen][0]);
      ring.setAttribute("cy", places[chosen][1]);
      ring.setAttribute("r", 8);
    }
  };

  for (const { svg, places } of drawings) {
    const point = (event) => {
      const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
      const distances = places.map(([x, y]) => Math.hypot(x - at.x, y - at.y));
      const least = distances.reduce((a, b) => Math.min(a, b));
      choose([...distances.keys()].filter((index) => distances[index] === least));
    };
    svg.addEventListener("pointermove", point);
    svg.addEventListener("pointerdown", point);
  }

  const step = (by) => choose([Math.max(0, Math.min(descriptions.length - 1, chosen + by))]);
  const steps = { ArrowRight: 1, ArrowLeft: -1, PageDown: 20, PageUp: -20, End: Infinity, Home: -Infinity };
  figure.querySelector(".plot").addEventListener("keydown", (event) => {
    if (!(event.key in steps)) return;
    event.preventDefault();
    step(steps[event.key]);
  });
  // A finger is too broad for one point among many.
  for (const button of figure.querySelectorAll("button")) {
    button.hidden = false;
    button.addEventListener("click", () => step(Number(button.value)));
  }
}
