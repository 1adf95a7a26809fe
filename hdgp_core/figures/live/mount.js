// A live figure: its controls, then its scene, which is drawn again whenever one of them moves.

const svgElement = (name) => document.createElementNS("http://www.w3.org/2000/svg", name);
const setText = (node, text) => node.textContent === text || (node.textContent = text);

function setMarkup(node, markup) {
  if (node.markup !== markup) node.innerHTML = node.markup = markup;
}

function panelView({ share, takes_points }, setting, onPoint) {
  const [title, legend, caption, reading] = ["title", "legend", "caption", "reading"].map(
    (className) => element("div", { className }),
  );
  const svg = svgElement("svg");
  const plot = element(
    "div",
    { className: takes_points && onPoint ? "plot takes-points" : "plot" },
    svg,
    reading,
  );
  let panel, frame, size;
  const files = element(
    "div",
    { className: "files" },
    button("Data", () => saveCsv(panel.key, rowsOf(panel, setting()))),
    button("Image", () => saveImage(panel, size.width, size.height)),
  );
  const node = element(
    "figure",
    {},
    title,
    legend,
    plot,
    element("figcaption", {}, caption, files),
  );
  node.style.flexGrow = share;
  svg.role = "img";

  function show(latest) {
    panel = latest;
    node.dataset.key = panel.key;
    setText(title, panel.title);
    setText(caption, panel.caption);
    svg.ariaLabel = `${panel.title} ${panel.caption}`;
    setMarkup(
      legend,
      legendOf(panel)
        .map(
          ([swatch, text]) =>
            `<span>${tag("svg", { width: 26, height: 12 }, swatch)}${escaped(text)}</span>`,
        )
        .join(""),
    );
    if (!size?.width) return; // in a closed tab
    frame = frameOf(panel, size.width, size.height);
    layersOf(panel, frame).forEach((markup, k) =>
      setMarkup(svg.children[k] ?? svg.appendChild(svgElement("g")), markup),
    );
  }

  function pointer({ clientX, clientY }) {
    const box = plot.getBoundingClientRect();
    return [clientX - box.left, clientY - box.top];
  }

  plot.onpointermove = (event) =>
    event.pointerType === "mouse" && setText(reading, readingAt(panel, frame, ...pointer(event)));
  plot.onpointerleave = () => setText(reading, "");
  plot.onclick = (event) => {
    const [x, y] = pointer(event);
    const inside = x >= frame.left && x <= frame.right && y >= frame.top && y <= frame.bottom;
    if (takes_points && inside) onPoint?.([frame.x.value(x), frame.y.value(y)]);
  };
  new ResizeObserver(([{ contentRect }]) => {
    size = contentRect;
    show(panel);
  }).observe(plot);
  return { node, show };
}

function tableView({ folded }) {
  const [title, grid] = [
    folded ? element("summary") : element("div", { className: "title" }),
    element("table"),
  ];
  let table;
  const files = element(
    "div",
    { className: "files" },
    button("CSV", () => saveCsv(table.key, [table.exported_header, ...table.rows])),
    button("LaTeX", () => save(`${table.key}.tex`, table.latex, "text/plain")),
  );
  const node = element(
    folded ? "details" : "figure",
    { className: "table" },
    title,
    element("div", { className: "scrolls" }, grid),
    files,
  );
  const row = (name, cells) =>
    `<tr>${cells.map((cell) => `<${name}>${escaped(cell)}</${name}>`).join("")}</tr>`;

  function show(latest) {
    table = latest;
    setText(title, table.title);
    setMarkup(grid, row("th", table.header) + table.rows.map((cells) => row("td", cells)).join(""));
  }
  return { node, show };
}

function codeView() {
  const code = element("pre");
  const copy = button("Copy", () => {
    getSelection().selectAllChildren(code); // a page served without HTTPS has no clipboard
    navigator.clipboard?.writeText(code.textContent);
  });
  const summary = element("summary", {}, "Reproduce this in Python");
  const node = element("details", {}, summary, code, element("div", { className: "files" }, copy));
  return { node, show: (lines) => setText(code, lines.join("\n")) };
}

// `chosen` holds options to open on, by key. `onSettle(key, option)` hears of a control let go.
function mountLive(root, { controls, scene: frames }, { chosen = {}, onSettle, onPoint } = {}) {
  const places = Object.fromEntries(
    controls.map(({ key, options, opening }) => [key, options.indexOf(chosen[key] ?? opening)]),
  );
  const setting = () =>
    Object.fromEntries(controls.map(({ key, options }) => [key, options[places[key]]]));
  const first = sceneAt(frames, places);
  const panels = first.panels.map((panel) => panelView(panel, setting, onPoint));
  const [tables, code] = [first.tables.map(tableView), codeView()];
  const [headline, badge] = [element("span"), element("span", { className: "badge" })];

  function draw() {
    const scene = sceneAt(frames, places);
    setText(headline, scene.headline);
    setText(badge, (badge.dataset.finding = scene.badge));
    panels.forEach((view, k) => view.show(scene.panels[k]));
    tables.forEach((view, k) => view.show(scene.tables[k]));
    code.show(scene.code);
  }

  const inputs = controls
    .filter(({ options }) => options.length > 1)
    .map((control) => {
      const { key } = control;
      const move = (place) => {
        if (place === places[key]) return;
        places[key] = place;
        draw();
      };
      return (control.slider ? slider : switchOf)(control, places[key], move, () =>
        onSettle?.(key, setting()[key]),
      );
    });
  const rows = [];
  const rowAt = (place) => (rows[place] ??= element("div", { className: "row" }));
  const [folds, open] = [true, false].map((folded) =>
    tables.filter((_, k) => first.tables[k].folded === folded).map((view) => view.node),
  );
  rowAt(0).append(...open);
  panels.forEach((view, k) => rowAt(first.panels[k].row).append(view.node));
  root.replaceChildren(
    element("div", { className: "controls" }, ...inputs),
    element("div", { className: "headline" }, headline, " ", badge),
    ...rows,
    ...folds,
    ...(first.code.length ? [code.node] : []),
  );
  draw();
}
