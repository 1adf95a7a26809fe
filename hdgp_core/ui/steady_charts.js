// Streamlit builds a Plotly chart anew whenever its data change, and shows a blank meanwhile.
// This keeps the last drawing in that place until the new one can be seen.
(() => {
  if (window.hdgpSteadyCharts) return;
  const lastDrawings = new Map();
  let nextLook;

  function copyOf(drawing) {
    const copy = drawing.cloneNode(true);
    copy.classList.add("hdgp-last-drawing");
    copy.inert = true;
    return copy;
  }

  function cover() {
    cancelAnimationFrame(nextLook);
    const present = new Set();
    let waiting = false;
    for (const slot of document.querySelectorAll('[class*="st-key-chart-"]')) {
      const key = slot.className.match(/st-key-chart-\S+/)[0];
      const marks = [...slot.querySelectorAll(".js-plotly-plot :is(.xtick, .hm)")];
      const shown = marks.find((mark) => mark.checkVisibility({ visibilityProperty: true }));
      const standIn = slot.querySelector(":scope > .hdgp-last-drawing");
      present.add(key);
      if (shown) {
        standIn?.remove();
        // Plotly may empty a drawing that it has shown, so the copy is made while it is whole.
        const kept = lastDrawings.get(key);
        if (kept?.mark !== shown) {
          lastDrawings.set(key, { mark: shown, copy: copyOf(shown.closest(".plot-container")) });
        }
      } else {
        waiting ||= marks.length > 0; // drawn but hidden: no mutation will announce the change
        if (!standIn && lastDrawings.has(key)) slot.append(lastDrawings.get(key).copy);
      }
    }
    for (const key of lastDrawings.keys()) if (!present.has(key)) lastDrawings.delete(key);
    if (waiting) nextLook = requestAnimationFrame(cover);
  }

  window.hdgpSteadyCharts = new MutationObserver(cover);
  window.hdgpSteadyCharts.observe(document.body, { childList: true, subtree: true });
})();
