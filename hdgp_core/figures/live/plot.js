// One panel as SVG. Text and grid lines take the page's colour, so any theme works.

const DASHES = { solid: "none", dash: "8 5", dot: "2 4", dashdot: "8 4 2 4" };
const SHADES = 48; // cells of one shade share a path, which keeps a frame quick

const escaped = (text) => String(text).replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const shortNumber = (value, digits = 3) => String(Number(value.toPrecision(digits)));

function tag(name, attributes, content = "") {
  const pairs = Object.entries(attributes).map(([key, value]) => `${key}="${escaped(value)}"`);
  return `<${name} ${pairs.join(" ")}>${content}</${name}>`;
}

function label(x, y, text, anchor, more = {}) {
  const raised = escaped(text)
    .replace(/(^|\^)-/, "$1−")
    .replace(/\^(.*)/, '<tspan dy="-0.5em" font-size="75%">$1</tspan>');
  return tag("text", { x, y, "text-anchor": anchor, fill: "currentColor", ...more }, raised);
}

// From an axis' values to pixels, and back.
function scale({ low, high, log }, from, to) {
  const [warp, unwarp] = log ? [Math.log, Math.exp] : [Number, Number];
  const slope = (to - from) / (warp(high) - warp(low));
  const place = (value) => {
    const pixel = from + slope * (warp(value) - warp(low));
    return Math.round(10 * Math.min(Math.max(pixel, -1e6), 1e6)) / 10;
  };
  return Object.assign(place, { value: (pixel) => unwarp(warp(low) + (pixel - from) / slope) });
}

function ticksOf({ low, high, log, ticks }, room) {
  if (ticks) return ticks;
  const values = [];
  if (log) {
    const leads = room > 2 * Math.log10(high / low) ? [1, 3] : [1];
    for (let power = Math.floor(Math.log10(low)); 10 ** power <= high; power++) {
      values.push(...leads.map((lead) => lead * 10 ** power));
    }
  } else {
    const rough = (high - low) / Math.max(room, 2);
    const step = [1, 2, 5, 10]
      .map((lead) => lead * 10 ** Math.floor(Math.log10(rough)))
      .find((size) => size >= rough);
    for (let k = Math.ceil(low / step); k * step <= high + step / 1e6; k++) values.push(k * step);
  }
  return values
    .filter((value) => !log || (value >= low && value <= high))
    .map((value) => [value, shortNumber(value, 6)]);
}

function frameOf(panel, width, height) {
  let [left, right, top, bottom] = [panel.y.title ? 62 : 14, width - 16, 10, height - 44];
  if (panel.cells?.symmetric) {
    const side = Math.min(width, height - 34);
    [left, right, bottom] = [(width - side) / 2, (width + side) / 2, top + side];
  }
  const [foot, head] = panel.cells?.symmetric ? [top, bottom] : [bottom, top];
  return {
    left,
    right,
    top,
    bottom,
    x: scale(panel.x, left, right),
    y: scale(panel.y, foot, head),
  };
}

function drawAxes(panel, { left, right, top, bottom, x, y }) {
  const across = ticksOf(panel.x, (right - left) / 52);
  const parts = across.map(([value, text]) => label(x(value), bottom + 19, text, "middle"));
  for (const [value, text] of ticksOf(panel.y, (bottom - top) / 40)) {
    const at = y(value);
    parts.push(
      tag("path", { d: `M${left} ${at}H${right}`, stroke: "currentColor", opacity: 0.13 }),
    );
    parts.push(label(left - 6, at + 4, text, "end"));
  }
  parts.push(
    label((left + right) / 2, bottom + (across.length ? 39 : 19), panel.x.title, "middle"),
  );
  parts.push(label(-(top + bottom) / 2, 13, panel.y.title, "middle", { transform: "rotate(-90)" }));
  return parts.join("");
}

function shade({ colours }, share) {
  const along = share * (colours.length - 1);
  const stop = Math.min(Math.floor(along), colours.length - 2);
  const channel = (colour, k) => parseInt(colour.slice(1 + 2 * k, 3 + 2 * k), 16);
  const mixed = (k) =>
    channel(colours[stop], k) * (stop + 1 - along) + channel(colours[stop + 1], k) * (along - stop);
  return `rgb(${[0, 1, 2].map((k) => Math.round(mixed(k)))})`;
}

function drawCells(cells, frame) {
  const edges = (centres, place) => {
    const at = centres.map(place);
    const padded = [2 * at[0] - (at[1] ?? -1e4), ...at, 2 * at.at(-1) - (at.at(-2) ?? -1e4)];
    return at.length > 1 ? padded.slice(1).map((next, k) => (next + padded[k]) / 2) : [-1e4, 1e4];
  };
  const [xs, ys, paths] = [edges(cells.x, frame.x), edges(cells.y, frame.y), []];
  for (const [column, row, value] of cellsOf(cells)) {
    const share = Math.min(Math.max((value - cells.low) / (cells.high - cells.low), 0), 1);
    const level = Math.round(share * SHADES);
    paths[level] =
      `${paths[level] ?? ""}M${xs[column]} ${ys[row]}H${xs[column + 1]}V${ys[row + 1]}H${xs[column]}Z`;
  }
  return paths
    .map((d, level) =>
      tag("path", { d, fill: shade(cells, level / SHADES), "shape-rendering": "crispEdges" }),
    )
    .join("");
}

function drawMark(mark, { x, y, left, right, top, bottom }) {
  const { colour, size, opacity } = mark;
  const points = (values) =>
    mark.x.flatMap((at, k) => (Number.isFinite(values[k]) ? [[x(at), y(values[k])]] : []));
  const through = (places) => (places.length ? `M${places.join("L")}` : "");
  const filled = (places) =>
    tag("path", { d: through(places), fill: colour, opacity: 0.25 * opacity });
  const stroke = {
    fill: "none",
    stroke: colour,
    "stroke-width": size,
    "stroke-linejoin": "round",
    opacity,
  };
  if (mark.kind === "band") return filled([...points(mark.low), ...points(mark.high).reverse()]);
  const places = points(mark.y);
  if (mark.kind === "cursor") {
    const [cx, cy] = [
      Math.min(Math.max(places[0][0], left), right),
      Math.min(Math.max(places[0][1], top), bottom),
    ];
    const look = { class: "cursor", fill: colour, stroke: "currentColor", "stroke-width": 2 };
    const isBelow = places[0][1] > bottom + 1;
    return isBelow
      ? tag("path", { d: `M${cx} ${cy + 4}l-9 -15h18Z`, ...look })
      : tag("circle", { cx, cy, r: 8, ...look });
  }
  if (mark.kind === "dots") {
    const whiskers = mark.low
      ? mark.x.map((at, k) => `M${x(at)} ${y(mark.low[k])}V${y(mark.high[k])}`).join("")
      : "";
    const circles = places.map(([cx, cy]) => tag("circle", { cx, cy, r: size }));
    return (
      tag("path", { d: whiskers, ...stroke, "stroke-width": 1 }) +
      tag("g", { fill: colour, opacity, "data-name": mark.name }, circles.join(""))
    );
  }
  const outline = tag("path", {
    d: through(places),
    ...stroke,
    "stroke-dasharray": DASHES[mark.dash],
  });
  return mark.kind === "area"
    ? filled([[places[0][0], bottom], ...places, [places.at(-1)[0], bottom]]) + outline
    : outline;
}

function drawRule({ axis, at, label: text, colour }, { x, y, left, right, top, bottom }) {
  const d = axis === "x" ? `M${x(at)} ${top}V${bottom}` : `M${left} ${y(at)}H${right}`;
  const line = tag("path", { d, stroke: colour, "stroke-width": 1.5, "stroke-dasharray": "6 5" });
  if (axis === "y") return line + label(right, y(at) + 15, text, "end");
  return (
    line +
    (right - x(at) < 70
      ? label(x(at) - 5, top + 12, text, "end")
      : label(x(at) + 5, top + 12, text, "start"))
  );
}

// From back to front. Most layers are the same from frame to frame, and need no new painting.
function layersOf(panel, frame) {
  const { left, right, top, bottom } = frame;
  const box = { x: left, y: top, width: right - left, height: bottom - top };
  // An inner <svg> clips what it holds, and needs no id, which figures on one page would share.
  const clipped = (content) =>
    tag("svg", { ...box, viewBox: Object.values(box).join(" ") }, content);
  const drawn = (areCursors) =>
    panel.marks
      .filter((mark) => (mark.kind === "cursor") === areCursors)
      .map((mark) => drawMark(mark, frame))
      .join("");
  return [
    drawAxes(panel, frame),
    panel.cells ? clipped(drawCells(panel.cells, frame)) : "",
    clipped(drawn(false)),
    panel.rules.map((rule) => drawRule(rule, frame)).join(""),
    drawn(true),
  ];
}

// The legend, as [a 26 × 12 drawing, its text].
function legendOf(panel) {
  const swatch = ({ kind, colour, size, dash, opacity }) => {
    if (kind === "dots" || kind === "cursor")
      return tag("circle", { cx: 13, cy: 6, r: 5, fill: colour });
    if (kind !== "line") return tag("rect", { width: 26, height: 12, fill: colour, opacity: 0.35 });
    return tag("path", {
      d: "M0 6H26",
      stroke: colour,
      "stroke-width": size,
      "stroke-dasharray": DASHES[dash],
      opacity,
    });
  };
  const ends = (panel.cells?.ends ?? []).map((text, end) => [
    tag("rect", { width: 26, height: 12, fill: shade(panel.cells, end) }),
    text,
  ]);
  return [...ends, ...panel.marks.map((mark) => [swatch(mark), mark.legend ?? mark.name])].filter(
    ([, text]) => text,
  );
}

// The values at the drawn point nearest to the mouse.
function readingAt(panel, frame, pointerX, pointerY) {
  const { cells, marks } = panel;
  const readings = marks
    .filter((mark) => mark.y)
    .flatMap((mark) => mark.x.map((x, k) => [x, mark.y[k], mark.name]));
  for (const [column, row, value] of cells ? cellsOf(cells) : []) {
    readings.push([cells.x[column], cells.y[row], `${cells.name} ${shortNumber(value)}`]);
  }
  const gap = ([x, y]) => Math.hypot(frame.x(x) - pointerX, frame.y(y) - pointerY);
  const [x, y, name] =
    readings.filter((each) => gap(each) < 24).sort((a, b) => gap(a) - gap(b))[0] ?? [];
  const said = (axis, value) => `${axis.column ?? axis.title} = ${shortNumber(value, 4)}`;
  return name ? `${name}: ${said(panel.x, x)}, ${said(panel.y, y)}` : "";
}
