// Draws and finds points on a canvas, for canvas_plot.js and the embedding view.
//
// A view has a rectangle, a `scale`, and `markers`, each with `x`, `y`, `color` and `size` in CSS
// pixels. `root.views` lists a chart's views.

const MAX_ANTIALIASED_POINT_COUNT = 3000;
const HIT_RADIUS = 12;
const LABEL_ROW_OFFSETS = [0, -1, 1, 2]; // Tried in this order, in label heights downward.

// Resizes and clears the canvas, and returns a context whose unit is the CSS pixel.
function resetCanvas(canvas, { width, height }) {
  const pixelRatio = window.devicePixelRatio;
  Object.assign(canvas, { width: width * pixelRatio, height: height * pixelRatio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  // Without this hint, the browser sends each of the many small shapes to the GPU process.
  const context = canvas.getContext("2d", { willReadFrequently: true });
  context.scale(pixelRatio, pixelRatio);
  return context;
}

function drawPoints(context, view, getOpacity) {
  if (view.markers.length > MAX_ANTIALIASED_POINT_COUNT) {
    return rasterizePoints(context, view, getOpacity);
  }
  for (const marker of view.markers) {
    Object.assign(context, { fillStyle: marker.color, globalAlpha: getOpacity(marker) });
    context.beginPath();
    context.arc(marker.x, marker.y, (view.scale * marker.size) / 2, 0, 2 * Math.PI);
    context.fill();
  }
}

// Writes the points' pixels directly, which is many times faster than a canvas call for each.
function rasterizePoints(context, { left, top, width, height, markers, scale }, getOpacity) {
  const toDevice = (length) => Math.round(length * window.devicePixelRatio);
  const image = context.createImageData(toDevice(width), toDevice(height));
  const { data, width: columnCount, height: rowCount } = image;
  const diameter = Math.max(2, toDevice(scale * markers[0].size));
  const center = (diameter - 1) / 2;
  const discOffsets = Array.from({ length: diameter ** 2 }, (_, index) => {
    return { dx: index % diameter, dy: Math.floor(index / diameter) };
  }).filter(({ dx, dy }) => Math.hypot(dx - center, dy - center) <= diameter / 2);

  let color, rgb;
  for (const marker of markers) {
    if (marker.color !== color) rgb = parseInt((color = marker.color).slice(1), 16);
    const alpha = Math.round(255 * getOpacity(marker));
    const firstColumn = toDevice(marker.x - left) - (diameter >> 1);
    const firstRow = toDevice(marker.y - top) - (diameter >> 1);
    for (const { dx, dy } of discOffsets) {
      const column = firstColumn + dx;
      const row = firstRow + dy;
      const start = 4 * (row * columnCount + column);
      const isInside = column >= 0 && column < columnCount && row >= 0 && row < rowCount;
      if (!isInside || data[start + 3] > alpha) continue; // A selected point stays on top.
      data[start] = rgb >> 16;
      data[start + 1] = (rgb >> 8) & 255;
      data[start + 2] = rgb & 255;
      data[start + 3] = alpha;
    }
  }
  context.putImageData(image, toDevice(left), toDevice(top));
}

// Returns the panel and marker of the thumbnail at the pointer, or else of the nearest point.
function findMarker(root, { clientX, clientY }) {
  const bounds = root.plot.getBoundingClientRect();
  const [x, y] = [clientX - bounds.left, clientY - bounds.top];
  let nearest;
  let minSquaredDistance = HIT_RADIUS ** 2;
  for (const { panel, markers, thumbnails } of root.views ?? []) {
    const thumbnail = thumbnails.find(
      (box) => Math.abs(box.x - x) < box.width / 2 && Math.abs(box.y - y) < box.height / 2,
    );
    if (thumbnail) return { panel, marker: thumbnail };
    for (const marker of markers) {
      const squaredDistance = (marker.x - x) ** 2 + (marker.y - y) ** 2;
      if (squaredDistance >= minSquaredDistance) continue;
      minSquaredDistance = squaredDistance;
      nearest = { panel, marker };
    }
  }
  return nearest;
}

// Moves each label that overlaps an earlier one up or down, or hides it if there is no free row.
function separateLabels(plot) {
  const labels = [...plot.querySelectorAll(".annotation")];
  for (const { style } of labels) style.translate = "";
  const boxes = labels.map((label) => label.getBoundingClientRect());
  const placedBoxes = [];
  const isFree = ({ left, right, top, bottom }) =>
    placedBoxes.every(
      (box) => left >= box.right || right <= box.left || top >= box.bottom || bottom <= box.top,
    );
  boxes.forEach(({ x, y, width, height }, index) => {
    const rowHeight = Math.ceil(height) + 1;
    const box = LABEL_ROW_OFFSETS.map(
      (offset) => new DOMRect(x, y + offset * rowHeight, width, height),
    ).find(isFree);
    if (box) placedBoxes.push(box);
    labels[index].style.translate = box ? `0 ${box.y - y}px` : "";
    labels[index].style.visibility = box ? "" : "hidden";
  });
}
