// Draws the markers of plotting/marker_layer.py and the thumbnails on a canvas behind the figure.
//
// `root.views` has one entry for each subplot: its panel, its markers that are in the viewport, in
// CSS pixels, and its thumbnails. Hovering, clicking and the lasso search these.

const THUMBNAIL_BORDER = 2;
const THUMBNAIL_FETCH_DELAY_MS = 40; // Nothing is fetched for a viewport that is replaced sooner.
const SCALE_EXPONENT = 0.3; // Points and thumbnails grow with this power of the magnification.
const MAX_SCALE = 1.6;
const UNSELECTED_OPACITY = 0.3;

async function loadMarkers(root) {
  const { markers, panels } = root.props;
  const [positions, sampleIndices, colorIndices, ...loadedPanels] = await Promise.all([
    fetchArray(markers.positionsUrl, Float64Array),
    fetchArray(markers.sampleIndicesUrl),
    fetchArray(markers.colorIndicesUrl),
    ...panels.map(loadPanel),
  ]);
  // A URL expires when the next page run replaces it, and that run draws the plot again.
  if (!positions || !sampleIndices || !colorIndices) return;
  if (loadedPanels.some((panel) => !panel.isComplete)) return;
  root.markers = { ...markers, positions, sampleIndices, colorIndices, panels: loadedPanels };
}

// Returns the view of one subplot. Plotly has no public API for the pixel extent of an axis.
function projectMarkers(root, panel, panelIndex) {
  const { positions, sampleIndices, colorIndices, colors, traceLengths } = root.markers;
  const suffix = panelIndex > 0 ? panelIndex + 1 : "";
  const xAxis = root.plot._fullLayout[`xaxis${suffix}`];
  const yAxis = root.plot._fullLayout[`yaxis${suffix}`];
  const [left, top, width, height] = [xAxis._offset, yAxis._offset, xAxis._length, yAxis._length];
  const [[xMin, xMax], [yMin, yMax]] = [xAxis.range, yAxis.range];
  const toPixelX = (x) => left + (width * (x - xMin)) / (xMax - xMin);
  const toPixelY = (y) => top + (height * (yMax - y)) / (yMax - yMin);

  const markers = [];
  const extent = { left: Infinity, right: -Infinity, top: Infinity, bottom: -Infinity };
  let stop = 0;
  root.plot.data.forEach((trace, traceIndex) => {
    const start = stop;
    stop += traceLengths[traceIndex];
    if ((trace.xaxis ?? "x") !== `x${suffix}` || trace.visible === "legendonly") return;
    for (let row = start; row < stop; row++) {
      const x = toPixelX(positions[2 * row]);
      const y = toPixelY(positions[2 * row + 1]);
      extent.left = Math.min(extent.left, x);
      extent.right = Math.max(extent.right, x);
      extent.top = Math.min(extent.top, y);
      extent.bottom = Math.max(extent.bottom, y);
      if (x < left || x > left + width || y < top || y > top + height) continue;
      const index = sampleIndices[row];
      const color = root.getPreviewColor?.(index) ?? colors[colorIndices[row]];
      markers.push({ x, y, index, id: panel.sampleIds[index], color, size: trace.marker.size });
    }
  });
  const [xZoom, yZoom] = [
    (extent.right - extent.left) / width,
    (extent.bottom - extent.top) / height,
  ];
  const zoom = Math.max(1, xZoom, yZoom);
  const scale = Math.min(MAX_SCALE, zoom ** SCALE_EXPONENT);
  const representatives = root.markers.representatives[panelIndex];
  const geometry = { suffix, left, top, width, height, zoom, scale, toPixelX, toPixelY };
  return { ...geometry, panel, markers, representatives, labelBoxes: measureLabels(root) };
}

// Returns the center and size of each annotation, relative to the plot.
function measureLabels({ plot }) {
  const origin = plot.getBoundingClientRect();
  return [...plot.querySelectorAll(".annotation-text-g")].map((label) => {
    const { x, y, width, height } = label.getBoundingClientRect();
    return { x: x - origin.x + width / 2, y: y - origin.y + height / 2, width, height };
  });
}

// Joins each thumbnail that is beside its point to that point.
function drawLeaderLines(context, { thumbnails }, getOpacity) {
  for (const { x, y, point } of thumbnails.filter(({ point }) => point)) {
    Object.assign(context, { strokeStyle: point.color, globalAlpha: getOpacity(point) });
    context.beginPath();
    context.moveTo(point.x, point.y);
    context.lineTo(x, y);
    context.stroke();
  }
}

function drawThumbnail(context, { x, y, width, height, color }, image, opacity) {
  const [left, top, border] = [x - width / 2, y - height / 2, THUMBNAIL_BORDER];
  const frame = [left - border, top - border, width + 2 * border, height + 2 * border];
  context.clearRect(...frame);
  context.globalAlpha = Math.sqrt(opacity);
  context.fillStyle = color;
  context.fillRect(...frame);
  context.clearRect(left, top, width, height);
  context.drawImage(image, left, top, width, height);
}

function drawClipped(context, { left, top, width, height }, draw) {
  context.save();
  context.beginPath();
  context.rect(left, top, width, height);
  context.clip();
  draw();
  context.restore();
}

function drawMarkers(root) {
  if (!root.markers || !root.plot._fullLayout) return;
  const context = resetCanvas(root.canvas, root.plot._fullLayout);
  separateLabels(root.plot);

  const selectedIds = new Set(getSelectedIds(root.selection));
  const getOpacity = ({ id }) =>
    selectedIds.size === 0 || selectedIds.has(id) ? 1 : UNSELECTED_OPACITY;
  const views = root.markers.panels.map((panel, index) => projectMarkers(root, panel, index));
  root.views = views;

  const showThumbnail = async (view, thumbnail) => {
    if (!isThumbnailCached(view.panel, thumbnail.index)) {
      await new Promise((resolve) => setTimeout(resolve, THUMBNAIL_FETCH_DELAY_MS));
    }
    const image = root.views === views && (await loadThumbnail(view.panel, thumbnail.index));
    if (!image || root.views !== views) return;
    const opacity = getOpacity(thumbnail);
    drawClipped(context, view, () => drawThumbnail(context, thumbnail, image, opacity));
  };
  const pendingThumbnails = views.flatMap((view) => {
    view.thumbnails = placeThumbnails(view, selectedIds);
    drawClipped(context, view, () => {
      drawPoints(context, view, getOpacity);
      drawLeaderLines(context, view, getOpacity);
    });
    return view.thumbnails.map((thumbnail) => showThumbnail(view, thumbnail));
  });

  // Tests and benchmarks wait on these.
  root.dataset.markerDraws = Number(root.dataset.markerDraws ?? 0) + 1;
  delete root.dataset.thumbnailCount;
  Promise.all(pendingThumbnails).then(() => {
    if (root.views === views) root.dataset.thumbnailCount = pendingThumbnails.length;
  });
}
