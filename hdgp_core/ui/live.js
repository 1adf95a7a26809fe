// Streamlit calls this on every run of the page. The server never hears of a slider's moves, so
// the address knows its value best.
export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".live");
  if (root.packed === data.figure) return;
  root.packed = data.figure;
  const figure = JSON.parse(data.figure);
  const address = new URLSearchParams(location.search);
  const chosen = { ...data.chosen };
  for (const { key, options } of figure.controls) {
    if (options.includes(address.get(key))) chosen[key] = address.get(key);
  }
  mountLive(root, figure, {
    chosen,
    onPoint: (point) => setTriggerValue("point", point),
    onSettle(key, option) {
      const url = new URL(location);
      url.searchParams.set(key, option);
      history.replaceState(history.state, "", url);
    },
  });
}
