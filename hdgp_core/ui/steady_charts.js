// Streamlit builds a Plotly chart anew whenever its data change, and shows a blank meanwhile.
// This keeps the last drawing in that place until the new one can be seen.
(() => {
  if (window.hdgpSteadyCharts) return;
  const lastDrawings = new Map();
  let nextLook;

  function copyOf(drawing) {
    const copy = drawing.cloneNode(true);
    copy.classList.add("hdgp-last-drawing");
    copy.querySelector(".modebar")?.remove();
    copy.inert = true;
    return copy;
  }

  function cover() {
    nextLook = undefined;
    const present = new Set();
    for (const slot of document.querySelectorAll('[class*="st-key-chart-"]')) {
      const key = slot.className.match(/st-key-chart-\S+/)[0];
      const mark = slot.querySelector(".js-plotly-plot .subplot");
      const kept = lastDrawings.get(key);
      const standIn = slot.querySelector(":scope > .hdgp-last-drawing");
      present.add(key);
      if (mark) {
        standIn?.remove();
        // Plotly empties a drawing as it goes, so the copy is made while it is whole.
        if (kept?.mark !== mark) {
          lastDrawings.set(key, { mark, copy: copyOf(mark.closest(".plot-container")) });
        }
      } else if (kept && !standIn) slot.append(kept.copy);
    }
    for (const key of lastDrawings.keys()) if (!present.has(key)) lastDrawings.delete(key);
  }

  // Once a frame, just before it is painted.
  window.hdgpSteadyCharts = new MutationObserver(() => (nextLook ??= requestAnimationFrame(cover)));
  window.hdgpSteadyCharts.observe(document.body, { childList: true, subtree: true });
})();
