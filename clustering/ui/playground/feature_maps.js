// The first layers of `ae-cnn`, so that the feature maps follow a drawing. A test compares them
// with `FilteredCNN.compute_feature_maps` and `apply_sparsity_filter`.

const IMAGE_SIZE = 28;
const STROKE_WIDTH = 2.6;
const CONTRAST_RADIUS = 4;
const CONTRAST_STD_FLOOR = 0.04;
const DISPLAYED_MAP_COUNT = 6;
const PREVIEW_MAP_COUNT = 3;
const REMOVED_COLOR = [58, 60, 66];

const computeMean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

// Returns the values from 0 to 255 of a bundled image or of a drawing, row by row.
function getPixels(images, imageId) {
  if (imageId in images) return images[imageId];
  const context = new OffscreenCanvas(IMAGE_SIZE, IMAGE_SIZE).getContext("2d", {
    willReadFrequently: true,
  });
  Object.assign(context, { lineWidth: STROKE_WIDTH, lineCap: "round", lineJoin: "round" });
  for (const stroke of imageId.split("-").slice(1)) {
    const points = stroke
      .match(/../g)
      .map((point) => [...point].map((digit) => parseInt(digit, 36) + 0.5));
    context.moveTo(points[0][0] - 0.01, points[0][1]); // A stroke of length 0 would be omitted.
    points.forEach((point) => context.lineTo(...point));
  }
  context.stroke();
  const rgba = context.getImageData(0, 0, IMAGE_SIZE, IMAGE_SIZE).data;
  return [...rgba].filter((_, index) => index % 4 === 3);
}

// Applies a box filter that replicates the border.
function computeLocalMean(pixels) {
  const clamp = (coordinate) => Math.max(0, Math.min(IMAGE_SIZE - 1, coordinate));
  return pixels.map((_, index) => {
    const [row, column] = [Math.floor(index / IMAGE_SIZE), index % IMAGE_SIZE];
    let sum = 0;
    for (let y = row - CONTRAST_RADIUS; y <= row + CONTRAST_RADIUS; y++) {
      for (let x = column - CONTRAST_RADIUS; x <= column + CONTRAST_RADIUS; x++) {
        sum += pixels[clamp(y) * IMAGE_SIZE + clamp(x)];
      }
    }
    return sum / (2 * CONTRAST_RADIUS + 1) ** 2;
  });
}

function normalizeLocalContrast(pixels) {
  const means = computeLocalMean(pixels);
  const residuals = pixels.map((value, index) => value - means[index]);
  const variances = computeLocalMean(residuals.map((value) => value ** 2));
  return residuals.map(
    (value, index) => value / Math.sqrt(variances[index] + CONTRAST_STD_FLOOR ** 2),
  );
}

// Returns σ(kernel ∗ image + bias), row by row.
function computeFeatureMap(inputs, kernel, bias) {
  const kernelSize = Math.sqrt(kernel.length);
  const mapSize = IMAGE_SIZE - kernelSize + 1;
  return Array.from({ length: mapSize ** 2 }, (_, index) => {
    const corner = Math.floor(index / mapSize) * IMAGE_SIZE + (index % mapSize);
    let logit = bias;
    for (let y = 0; y < kernelSize; y++) {
      for (let x = 0; x < kernelSize; x++) {
        logit += kernel[y * kernelSize + x] * inputs[corner + y * IMAGE_SIZE + x];
      }
    }
    return 1 / (1 + Math.exp(-logit));
  });
}

// Returns the indices of the k largest activations.
function selectKeptIndices(featureMap, zeta) {
  const mean = computeMean(featureMap);
  const variance = computeMean(featureMap.map((value) => (value - mean) ** 2));
  const k = Math.max(1, Math.ceil(featureMap.length * Math.sqrt(variance) * (1 - mean) ** zeta));
  return new Set([...featureMap.keys()].sort((a, b) => featureMap[b] - featureMap[a]).slice(0, k));
}

// Returns a sprite sheet of square tiles, given the RGB color of each pixel.
function buildSheet(colors, tileSize) {
  const sheet = new OffscreenCanvas(tileSize, colors.length / tileSize);
  const rgba = Uint8ClampedArray.from(colors.flatMap((color) => [...color, 255]));
  sheet.getContext("2d").putImageData(new ImageData(rgba, tileSize), 0, 0);
  return sheet;
}

// Content: `images` by id, the `kernels`, their `biases`, and a `colorMap` of RGB values.
function renderFeatureMaps(panel, { images, kernels, biases, colorMap }) {
  const inputs = normalizeLocalContrast(
    getPixels(images, panel.state.image).map((value) => value / 255),
  );
  const count = panel.clientWidth < MIN_LABELED_WIDTH ? PREVIEW_MAP_COUNT : DISPLAYED_MAP_COUNT;
  const maps = kernels
    .map((kernel, index) => computeFeatureMap(inputs, kernel, biases[index]))
    .sort((a, b) => computeMean(b) - computeMean(a))
    .slice(0, count);
  const keptIndices = maps.map((map) => selectKeptIndices(map, Number(panel.state.zeta)));

  const getColor = (value) => colorMap[Math.round(Math.sqrt(value) * (colorMap.length - 1))];
  const before = maps.flatMap((map) => map.map(getColor));
  const after = maps.flatMap((map, mapIndex) =>
    map.map((value, index) => (keptIndices[mapIndex].has(index) ? getColor(value) : REMOVED_COLOR)),
  );
  const captions = keptIndices.map(({ size }) => `k = ${size}`);
  panel.ariaDescription = captions.join(", ");
  paintTiles(panel, buildSheet([...before, ...after], Math.sqrt(maps[0].length)), {
    rows: [[...maps.keys()], [...maps.keys()].map((index) => index + count)],
    rowLabels: ["before", "after"],
    columnCount: count,
    captions,
  });
}

function buildDrawingPad(panel, images) {
  panel.pad = appendElement(panel, "canvas", {
    className: "cl-pg-pad",
    width: IMAGE_SIZE,
    height: IMAGE_SIZE,
  });
  const { pad } = panel;
  const encodePoint = ({ offsetX, offsetY }) =>
    [offsetX / pad.clientWidth, offsetY / pad.clientHeight]
      .map((fraction) =>
        Math.max(0, Math.min(IMAGE_SIZE - 1, Math.floor(fraction * IMAGE_SIZE))).toString(36),
      )
      .join("");
  pad.onpointerdown = (event) => {
    pad.setPointerCapture(event.pointerId);
    const drawing = panel.state.image in images ? DRAWING_PREFIX : panel.state.image;
    panel.setOption("image", `${drawing}-${encodePoint(event)}`);
  };
  pad.onpointermove = (event) => {
    const point = encodePoint(event);
    if (!pad.hasPointerCapture(event.pointerId) || panel.state.image.endsWith(point)) return;
    panel.setOption("image", panel.state.image + point);
  };

  const choices = appendElement(panel, "div", { className: "cl-pg-choices" });
  for (const id of [...Object.keys(images), DRAWING_PREFIX]) {
    const textContent = id in images ? id : "Clear";
    appendElement(choices, "button", { textContent, onclick: () => panel.setOption("image", id) });
  }
}

// Content: `images` by id. The panel edits the control `image`.
function renderDrawing(panel, { images }) {
  if (!panel.pad) buildDrawingPad(panel, images);
  const colors = getPixels(images, panel.state.image).map((value) => [value, value, value]);
  panel.pad.getContext("2d").drawImage(buildSheet(colors, IMAGE_SIZE), 0, 0);
}
