// What is on screen, as files. They are made here, so they cannot lag behind a slider.

function save(name, content, type) {
  const link = Object.assign(document.createElement("a"), { download: `hdgp-${name}` });
  link.href = URL.createObjectURL(new Blob([content], { type }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

function saveCsv(key, rows) {
  const cell = (value) => {
    if (typeof value === "number") return Number.isFinite(value) ? shortNumber(value, 7) : "";
    return /[",\n]/.test(value ?? "") ? `"${value.replaceAll('"', '""')}"` : (value ?? "");
  };
  // Without the byte-order mark, Excel garbles accents.
  save(
    `${key}.csv`,
    `\ufeff${rows.map((row) => row.map(cell).join(",")).join("\n")}\n`,
    "text/csv",
  );
}

// A row for each point, under the axes' names. `setting` holds the controls' values.
function rowsOf(panel, setting) {
  const [xName, yName] = [panel.x, panel.y].map((axis) => axis.column ?? axis.title);
  const records = panel.marks
    .filter((mark) => mark.kind !== "cursor")
    .flatMap((mark) => {
      const columns = {
        [xName]: mark.x,
        [yName]: mark.y,
        [`${yName}, low`]: mark.low,
        [`${yName}, high`]: mark.high,
        ...mark.columns,
      };
      const given = Object.entries(columns).filter(([, values]) => values);
      return mark.x.map((_, k) => ({
        series: mark.name,
        ...Object.fromEntries(given.map(([name, values]) => [name, values[k]])),
      }));
    });
  const { cells } = panel;
  for (const [column, row, value] of cells ? cellsOf(cells) : []) {
    records.push({
      series: cells.name,
      [xName]: cells.x[column],
      [yName]: cells.y[row],
      [cells.name]: value,
    });
  }
  const names = [...new Set(records.flatMap(Object.keys))];
  const header = [...names, ...Object.keys(setting).map((key) => `setting: ${key}`)];
  return [
    header,
    ...records.map((record) => [...names.map((name) => record[name]), ...Object.values(setting)]),
  ];
}

function saveImage(panel, width, height) {
  const legend = legendOf(panel).map(([swatch, text], k) =>
    tag(
      "g",
      { transform: `translate(62 ${height + 18 * k + 6})` },
      swatch + label(32, 11, text, "start"),
    ),
  );
  const size = { width, height: height + 18 * legend.length + 10 };
  const look = {
    xmlns: "http://www.w3.org/2000/svg",
    color: "#333",
    "font-family": "sans-serif",
    "font-size": 13,
  };
  const drawing = layersOf(panel, frameOf(panel, width, height)).join("");
  save(
    `${panel.key}.svg`,
    tag("svg", { ...size, ...look }, drawing + legend.join("")),
    "image/svg+xml",
  );
}
