// Looking up one scene in the tree that figure.py packs. `places` holds each control's index.

function sceneAt(part, places) {
  if (part === null || typeof part !== "object") return part;
  if (Array.isArray(part)) return part.map((each) => sceneAt(each, places));
  if ("by" in part) return sceneAt(part.frames[places[part.by]], places);
  if ("float32" in part) return unpacked(sceneAt(part.float32, places));
  return Object.fromEntries(
    Object.entries(part).map(([key, each]) => [key, sceneAt(each, places)]),
  );
}

function unpacked(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return Array.from(new Float32Array(bytes.buffer));
}

// Every cell of a heat map, as [column, row, value].
function cellsOf({ x, y, values, symmetric }) {
  if (!symmetric) return values.map((value, k) => [k % x.length, Math.floor(k / x.length), value]);
  const cells = [];
  for (let row = 0, k = 0; row < y.length; row++) {
    for (let column = row; column < x.length; column++, k++) {
      cells.push([column, row, values[k]]);
      if (column > row) cells.push([row, column, values[k]]);
    }
  }
  return cells;
}
