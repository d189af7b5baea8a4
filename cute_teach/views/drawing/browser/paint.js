// Paints one frame: the part of a panel that is in sight.

const MONO = '"DejaVu Sans Mono", Menlo, Consolas, monospace';
const [CORNER, SLASH, CROSS] = [1, 2, 3];
const [THIN, THICK, DASHED] = [0, 1, 2];
const channels = (color) => [1, 3, 5].map((i) => parseInt(color.slice(i, i + 2), 16));
const CHANNELS = COLORS.map(channels);

// In a dark theme it is light enough for an outline to show on it.
function blankColor(theme) {
  return theme.dark ? "#4d525a" : COLORS[BLANK];
}

function inSight(frame, panel) {
  const span = (first, count, limit) => [
    Math.max(0, Math.floor(first)),
    Math.min(limit, Math.ceil(first + count - 1e-6)),
  ];
  return [
    span(frame.top, frame.height / frame.cell_height, panel.shape[0]),
    span(frame.left, frame.width / frame.cell_width, panel.shape[1]),
  ];
}

// `look` holds the theme, the lit group, and the selected cell of the first panel.
function paintFrame(pen, frame, panel, look) {
  const { cell_width: width, cell_height: height } = frame;
  const [[top, bottom], [left, right]] = inSight(frame, panel);
  const sets = look.lit && panel.groups[look.lit[0]];
  const view = {
    width,
    height,
    side: Math.min(width, height),
    x: (column) => frame.x + (column - frame.left) * width,
    y: (row) => frame.y + (row - frame.top) * height,
    isLit: (row, column) => !sets || at(sets, row, column) === look.lit[1],
    eachCell(visit) {
      for (let row = top; row < bottom; row++) {
        for (let column = left; column < right; column++) {
          const color = at(panel.colors, row, column);
          if (color !== NOTHING) visit(row, column, color);
        }
      }
    },
    top,
    bottom,
    left,
    right,
  };
  Object.assign(pen, { strokeStyle: look.theme.dark ? "#7d838c" : "#c9cdd3", lineWidth: 1 });
  pen.strokeRect(frame.x - 1.5, frame.y - 1.5, frame.width + 3, frame.height + 3);
  pen.save();
  pen.beginPath();
  pen.rect(frame.x - 1, frame.y - 1, frame.width + 2, frame.height + 2);
  pen.clip();
  paintCells(pen, view, look.theme);
  if (panel.marks && view.side >= 5) paintMarks(pen, view, panel.marks);
  for (const [line, { data }] of panel.borders) {
    const path = new Path2D();
    for (let i = 0; i < data.length && isDrawn(line, view.side); i += 4) {
      if (data[i] > right || data[i + 2] < left || data[i + 1] > bottom || data[i + 3] < top)
        continue;
      path.moveTo(view.x(data[i]), view.y(data[i + 1]));
      path.lineTo(view.x(data[i + 2]), view.y(data[i + 3]));
    }
    strokeOutline(pen, path, line, view.side);
  }
  if (sets) outlineLit(pen, view);
  const labelled = paintLabels(pen, view, panel, look);
  pen.restore();
  paintAxes(pen, view, frame, panel, look);
  return labelled;
}

// One pixel for each cell, stretched: as quick for 100,000 cells as for 100.
function paintCells(pen, view, theme) {
  const [columns, rows] = [view.right - view.left, view.bottom - view.top];
  if (columns <= 0 || rows <= 0) return;
  const image = new ImageData(columns, rows);
  const blank = channels(blankColor(theme));
  view.eachCell((row, column, color) => {
    const start = ((row - view.top) * columns + column - view.left) * 4;
    const share = color === BLANK ? 0 : view.isLit(row, column) ? 1 : 0.25;
    for (let i = 0; i < 3; i++) {
      image.data[start + i] = share * CHANNELS[color][i] + (1 - share) * blank[i];
    }
    image.data[start + 3] = 255;
  });
  const small = new OffscreenCanvas(columns, rows);
  small.getContext("2d").putImageData(image, 0, 0);
  const [x, y] = [view.x(view.left), view.y(view.top)];
  pen.imageSmoothingEnabled = false;
  pen.drawImage(small, x, y, columns * view.width, rows * view.height);
  if (view.side < 6) return;
  const gap = view.side < 12 ? 0.5 : 1;
  pen.fillStyle = theme.paper;
  pen.globalAlpha = theme.dark ? 0.22 : 0.9;
  for (let i = 1; i < columns; i++)
    pen.fillRect(x + i * view.width - gap / 2, y, gap, rows * view.height);
  for (let i = 1; i < rows; i++)
    pen.fillRect(x, y + i * view.height - gap / 2, columns * view.width, gap);
  pen.globalAlpha = 1;
}

// Pale or tiny cells would not stand out by their colour alone.
function outlineLit(pen, view) {
  const path = new Path2D();
  const isLit = (row, column) =>
    row >= view.top &&
    row < view.bottom &&
    column >= view.left &&
    column < view.right &&
    view.isLit(row, column);
  view.eachCell((row, column) => {
    if (!isLit(row, column)) return;
    const [x, y] = [view.x(column), view.y(row)];
    if (!isLit(row - 1, column)) path.rect(x, y, view.width, 0);
    if (!isLit(row + 1, column)) path.rect(x, y + view.height, view.width, 0);
    if (!isLit(row, column - 1)) path.rect(x, y, 0, view.height);
    if (!isLit(row, column + 1)) path.rect(x + view.width, y, 0, view.height);
  });
  Object.assign(pen, { strokeStyle: INK, lineWidth: view.side >= 6 ? 1.5 : 1 });
  pen.stroke(path);
}

function paintMarks(pen, view, marks) {
  view.eachCell((row, column) => {
    const mark = at(marks, row, column);
    if (mark) paintMark(pen, mark, view.x(column), view.y(row), view.width, view.height);
  });
}

function paintMark(pen, mark, x, y, width, height) {
  pen.beginPath();
  if (mark === CORNER) {
    const side = Math.min(7, width / 2, height / 2);
    pen.moveTo(x + width - side, y);
    pen.lineTo(x + width, y);
    pen.lineTo(x + width, y + side);
    pen.fillStyle = INK;
    pen.fill();
    return;
  }
  pen.moveTo(x + 1, y + height - 1);
  pen.lineTo(x + width - 1, y + 1);
  if (mark === CROSS) {
    pen.moveTo(x + 1, y + 1);
    pen.lineTo(x + width - 1, y + height - 1);
  }
  pen.lineWidth = 0.75;
  pen.strokeStyle = mark === CROSS ? `${ALARM}a6` : "#5b626b";
  pen.stroke();
}

function isDrawn(line, side) {
  return side >= [5, 2, 0][line];
}

function strokeOutline(pen, path, line, side) {
  const widths = side >= 12 ? [1, 2, 2] : side >= 5 ? [0.5, 1, 1.5] : [0, 0.5, 1.5];
  pen.lineWidth = widths[line];
  if (line === DASHED) {
    pen.strokeStyle = "#ffffff";
    pen.stroke(path);
    pen.setLineDash([4, 3]);
  }
  pen.strokeStyle = line === THIN ? "#5b626b" : INK;
  pen.stroke(path);
  pen.setLineDash([]);
}

function paintLabels(pen, view, panel, { theme, selected }) {
  const across = (characters) => (view.width - PADDING) / (Math.max(characters, 1) * ADVANCE);
  const sizes = panel.extents.map(([characters, lines]) =>
    Math.min(
      FONT,
      across(characters),
      Math.max(across(characters + 0.7), SMALLEST_FONT),
      (view.height - PADDING) / (lines * LEADING),
    ),
  );
  const fitting = sizes.findIndex((size) => size >= SMALLEST_FONT);
  if (fitting < 0) return false;
  const step = sizes[fitting] * LEADING;
  pen.font = `${sizes[fitting]}px ${MONO}`;
  pen.textAlign = "center";
  const faint = theme.dark ? "#c9cdd3" : "#6a7079";
  view.eachCell((row, column, color) => {
    const lines = spell(panel.labels[fitting], row, column, selected).split("\n");
    const first = view.y(row + 0.5) - ((lines.length - 1) * step) / 2 + 0.36 * sizes[fitting];
    pen.fillStyle = color !== BLANK && view.isLit(row, column) ? INK : faint;
    lines.forEach((line, i) => pen.fillText(line, view.x(column + 0.5), first + i * step));
  });
  return true;
}

function paintAxes(pen, view, frame, panel, { theme, selected }) {
  const stepFor = (room, cell) => 2 ** Math.max(0, Math.ceil(Math.log2(room / cell)));
  const [rowTicks, columnTicks] = panel.ticks;
  const write = (text, x, y, font, align, color = theme.muted) => {
    Object.assign(pen, { font, textAlign: align, fillStyle: color });
    pen.fillText(text, x, y);
  };
  const tickFont = `${TICK_FONT}px ${MONO}`;
  let step = stepFor(TICK_FONT + (view.height >= 12 ? 2 : 10), view.height);
  for (let row = Math.ceil(view.top / step) * step; row < view.bottom; row += step) {
    const y = view.y(row + 0.5);
    if (y < frame.y || y > frame.y + frame.height) continue;
    write(rowTicks[row], frame.x - 5, y + 3.6, tickFont, "right");
  }
  const longest = columnTicks.reduce((most, tick) => Math.max(most, tick.length), 0);
  step = stepFor(longest * TICK_FONT * ADVANCE + 6, view.width);
  for (let column = Math.ceil(view.left / step) * step; column < view.right; column += step) {
    const x = view.x(column + 0.5);
    if (x < frame.x || x > frame.x + frame.width) continue;
    write(columnTicks[column], x, frame.y - 4.4, tickFont, "center");
  }
  if (frame.lens) {
    write(`${panel.title}, enlarged`, frame.margin, frame.y - 21, `12px ${theme.font}`, "left");
    return;
  }
  const top = frame.y - panel.header;
  write(panel.title, frame.margin, top + 13, `600 13px ${theme.font}`, "left", theme.text);
  write(
    spell(panel.subtitle, 0, 0, selected),
    frame.margin,
    top + 28,
    `11px ${MONO}`,
    "left",
    theme.text,
  );
  write(panel.axes[1], frame.x, frame.y - 19, `11px ${theme.font}`, "left");
  const length = pen.measureText(panel.axes[0]).width;
  pen.save();
  pen.translate(frame.margin + 10, frame.y + Math.min(frame.height, (frame.height + length) / 2));
  pen.rotate(-Math.PI / 2);
  pen.fillText(panel.axes[0], 0, 0);
  pen.restore();
}

// Rings boxes [row, column, rows, columns] in black and white, which shows on any colour.
function paintRings(pen, frame, boxes, weight) {
  const path = new Path2D();
  for (const [row, column, rows = 1, columns = 1] of boxes) {
    const x = frame.x + (column - frame.left) * frame.cell_width;
    const y = frame.y + (row - frame.top) * frame.cell_height;
    const [width, height] = [columns * frame.cell_width, rows * frame.cell_height];
    const grow = Math.max(0, (7 - Math.min(width, height)) / 2);
    path.rect(x - grow, y - grow, width + 2 * grow, height + 2 * grow);
  }
  pen.save();
  pen.beginPath();
  pen.rect(frame.x - 3, frame.y - 3, frame.width + 6, frame.height + 6);
  pen.clip();
  for (const [color, width] of [
    ["#ffffff", weight + 2],
    [INK, weight],
  ]) {
    Object.assign(pen, { strokeStyle: color, lineWidth: width });
    pen.stroke(path);
  }
  pen.restore();
}

function paintSwatch(canvas, key, theme) {
  const width = key.colors.length < 2 ? 14 : Math.min(64, 9 * key.colors.length);
  Object.assign(canvas, { width: 2 * width, height: 28 });
  canvas.style.width = `${width}px`;
  const pen = canvas.getContext("2d");
  pen.scale(2, 2);
  const colors = key.colors.length ? key.colors.map((color) => COLORS[color]) : ["#e9ebee"];
  colors.forEach((color, i) => {
    pen.fillStyle = key.colors[i] === BLANK ? blankColor(theme) : color;
    pen.fillRect((i * width) / colors.length, 0, width, 14);
  });
  if (key.mark) paintMark(pen, key.mark, 0, 0, 14, 14);
  const box = new Path2D();
  box.rect(2.5, 2.5, width - 5, 9);
  if (key.line !== null) strokeOutline(pen, box, key.line, 14);
}
