// The renderers of points, tiles and Plotly figures. Each takes (panel, content), where `panel` is
// the element to fill, and has the properties that stage.js assigns.

const POSITION_RANGE = 1000;
const TRANSITION_MS = 300;
const FADED_OPACITY = 0.12;
const TILE_GAP_FRACTION = 0.12;
const ROW_LABEL_WIDTH = 62;
const MIN_LABELED_WIDTH = 260; // A narrower panel has no labels.

const imagePromises = new Map();

function loadImage(url) {
  if (!imagePromises.has(url)) {
    const image = Object.assign(new Image(), { src: url });
    imagePromises.set(
      url,
      image.decode().then(() => createImageBitmap(image)),
    );
  }
  return imagePromises.get(url);
}

// Returns the cleared context of the panel's canvas. Its unit is a CSS pixel times the text scale.
function prepareCanvas(panel) {
  panel.canvas ??= appendElement(panel, "canvas");
  const { clientWidth, clientHeight, canvas } = panel;
  const scale = getTextScale(panel);
  const [width, height] = [clientWidth / scale, clientHeight / scale];
  canvas.width = clientWidth * devicePixelRatio;
  canvas.height = clientHeight * devicePixelRatio;
  // This selects a CPU canvas, which is much faster than an emulated GPU's.
  const context = canvas.getContext("2d", { willReadFrequently: true });
  const { color, fontFamily } = getComputedStyle(panel);
  context.scale(scale * devicePixelRatio, scale * devicePixelRatio);
  Object.assign(context, { font: `13px ${fontFamily}`, fillStyle: color, strokeStyle: color });
  context.textBaseline = "middle";
  return { context, width, height };
}

function drawMessage(panel, message) {
  const { context, width, height } = prepareCanvas(panel);
  context.textAlign = "center";
  context.fillText(message, width / 2, height / 2);
}

// A sprite sheet is a column of square tiles.
function drawSprite(context, sheet, index, x, y, size) {
  context.drawImage(sheet, 0, index * sheet.width, sheet.width, sheet.width, x, y, size, size);
}

function paintPoints(panel, positions, { labels, centerIndices, palette }, sheet) {
  panel.paintedPositions = positions;
  const { context, width, height } = prepareCanvas(panel);
  const size = Math.max(10, Math.min(width, height) / 20);
  const getCenter = (index) => [
    size / 2 + (positions[2 * index] / POSITION_RANGE) * (width - size),
    size / 2 + (1 - positions[2 * index + 1] / POSITION_RANGE) * (height - size),
  ];
  if (sheet) {
    for (let index = 0; index < positions.length / 2; index++) {
      const [x, y] = getCenter(index);
      drawSprite(context, sheet, index, x - size / 2, y - size / 2, size);
    }
    return;
  }

  const hoveredLabel = labels[panel.hoveredIndex];
  const drawDisk = (index, radius) => {
    const isFaded = hoveredLabel !== undefined && labels[index] !== hoveredLabel;
    context.globalAlpha = isFaded ? FADED_OPACITY : 1;
    context.fillStyle = palette[labels[index] % palette.length];
    context.beginPath();
    context.arc(...getCenter(index), radius, 0, 2 * Math.PI);
    context.fill();
  };
  labels.forEach((_, index) => drawDisk(index, size / 7));
  context.lineWidth = size / 9;
  for (const index of centerIndices) {
    drawDisk(index, size / 2.8);
    context.stroke();
  }
}

// Content: `positions` (x and y of each point), and either a `sheet` with one sprite for each
// point, or `labels`, `centerIndices` and a `palette`. Sprites move to their new positions.
async function renderPoints(panel, content) {
  const sheet = content.sheet && (await loadImage(content.sheet));
  const start = panel.paintedPositions;
  const end = content.positions;
  const isAnimated = sheet && start && !matchMedia("(prefers-reduced-motion)").matches;
  if (!isAnimated) return paintPoints(panel, end, content, sheet);

  // The transition starts one frame in, so that the first paint already shows a change.
  const startTime = performance.now() - 1000 / 60;
  const paintFrame = () => {
    const fraction = 1 - (1 - Math.min(1, (performance.now() - startTime) / TRANSITION_MS)) ** 3;
    const positions = end.map((value, index) => start[index] + fraction * (value - start[index]));
    paintPoints(panel, positions, content, sheet);
    if (fraction < 1) panel.animationFrame = requestAnimationFrame(paintFrame);
  };
  paintFrame();
}

function paintTiles(panel, sheet, { rows, rowLabels, columnCount, outlines = [], captions }) {
  const { context, width, height } = prepareCanvas(panel);
  const hasLabels = width >= MIN_LABELED_WIDTH;
  const labelWidth = hasLabels ? ROW_LABEL_WIDTH : 0;
  const captionHeight = hasLabels && captions ? 18 : 0;
  const pitch = Math.min(
    (width - labelWidth) / columnCount,
    (height - captionHeight) / rows.length,
  );
  const gap = Math.min(6, pitch * TILE_GAP_FRACTION);
  const left = labelWidth + (width - labelWidth - pitch * columnCount) / 2;
  const top = (height - captionHeight - pitch * rows.length) / 2;
  const getCorner = (row, column) => [left + column * pitch + gap / 2, top + row * pitch + gap / 2];

  context.imageSmoothingEnabled = pitch < 2 * sheet.width;
  context.textAlign = "right";
  rows.forEach((indices, row) => {
    indices.forEach((index, column) =>
      drawSprite(context, sheet, index, ...getCorner(row, column), pitch - gap),
    );
    if (hasLabels) context.fillText(rowLabels[row], left - 4, top + (row + 0.5) * pitch);
  });
  context.textAlign = "center";
  for (const [column, caption] of (captionHeight ? captions : []).entries()) {
    context.fillText(
      caption,
      left + (column + 0.5) * pitch,
      top + rows.length * pitch + captionHeight / 2,
    );
  }
  context.lineWidth = Math.max(1.5, 0.75 * gap);
  for (const { row, column, count, color } of outlines) {
    context.strokeStyle = color;
    context.strokeRect(...getCorner(row, column), count * pitch - gap, pitch - gap);
  }
}

// Content: a `sheet`, `rows` of its tile indices, `rowLabels`, `columnCount` and `outlines`.
async function renderTiles(panel, content) {
  paintTiles(panel, await loadImage(content.sheet), content);
}

// Content: Plotly's `data` and `layout`, and optionally `extraTraces` and `shapes`.
async function renderFigure(panel, content) {
  const Plotly = await loadPlotly(panel.plotlyUrl);
  const { data, layout, extraTraces = [], shapes } = structuredClone(content); // Plotly edits them.
  const { color, fontFamily } = getComputedStyle(panel);
  const scale = getTextScale(panel);
  for (const side in layout.margin) layout.margin[side] *= scale;
  Object.assign(layout, {
    width: panel.clientWidth,
    height: panel.clientHeight,
    font: { color, family: fontFamily, size: 12 * scale },
    shapes: shapes ?? layout.shapes,
    dragmode: false,
  });
  // The margins are fixed, because automatic ones lay the figure out twice.
  for (const axis of [layout.xaxis, layout.yaxis])
    Object.assign(axis, { automargin: false, fixedrange: true });

  const isFirstDraw = !panel.plot;
  panel.plot ??= appendElement(panel, "div");
  await Plotly.react(panel.plot, [...data, ...extraTraces], layout, { displayModeBar: false });
  if (!isFirstDraw) return;
  panel.plot.on("plotly_hover", ({ points }) => panel.onSampleHover(points[0].customdata));
  panel.plot.on("plotly_unhover", () => panel.onSampleHover(undefined));
}
