// The browser's history gets one entry for each page visited, which holds that page's last view.
// Streamlit would add one for each setting that the server changes, and a bare one on leaving.
(() => {
  if (history.hdgpView) return;
  const push = history.pushState.bind(history);
  const remember = () => (history.hdgpView = new URL(location));
  remember();
  addEventListener("click", remember, { capture: true }); // before a link clears the settings

  history.pushState = (state, title, address) => {
    const here = location.pathname;
    if (new URL(address, location).pathname === here) {
      return history.replaceState(state, title, address);
    }
    if (history.hdgpView.pathname === here) history.replaceState(state, title, history.hdgpView);
    push(state, title, address);
  };
})();
