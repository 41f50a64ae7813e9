// The zoom of the embedding plot, which outlives a new figure and a visit to another view.
// Plotly's `uirevision` loses the range of an axis that is anchored to another one.

// Plotly zooms by at most 10% for each wheel event, which suits a touchpad but is slow with a mouse.
const EXTRA_ZOOM_PER_NOTCH = 1.25;
const MIN_WHEEL_NOTCH_DELTA = 50;

// The axis ranges that the user has set, by the figure's `uirevision`, which identifies its points.
const storedZooms = (window.clusterlabZooms ??= new Map());

// Returns the range of each axis, by keys such as "xaxis2".
function getAxisRanges(layout) {
  const names = Object.keys(layout).filter((name) => /^[xy]axis\d*$/.test(name));
  return Object.fromEntries(names.map((name) => [name, [...layout[name].range]]));
}

function storeZoom(root, changes) {
  if (!Object.keys(changes).some((name) => name.includes(".range["))) return;
  storedZooms.set(root.plot.layout.uirevision, getAxisRanges(root.plot._fullLayout));
}

// Applies the stored zoom to the layout of a figure that is about to be drawn.
function restoreZoom(root, layout) {
  root.initialRanges = getAxisRanges(layout);
  const ranges = storedZooms.get(layout.uirevision) ?? root.initialRanges;
  for (const [name, range] of Object.entries(ranges)) {
    Object.assign(layout[name], { range: [...range], uirevision: false });
  }
}

function resetZoom(root) {
  storedZooms.delete(root.plot.layout.uirevision);
  const entries = Object.entries(root.initialRanges);
  const changes = entries.map(([name, range]) => [`${name}.range`, [...range]]);
  Plotly.relayout(root.plot, Object.fromEntries(changes));
}

// Scales the ranges around the pointer, just before Plotly applies its own step to them.
function accelerateZoom(root, { target, deltaY, clientX, clientY }) {
  hideTooltip(root);
  const isNotch = Math.abs(deltaY) >= MIN_WHEEL_NOTCH_DELTA;
  if (!isNotch || !root.props.canScrollZoom || !isSubplot(target)) return;
  const { xaxis, yaxis } = root.plot._fullLayout._plots[target.dataset.subplot];
  const { left, bottom, width, height } = target.getBoundingClientRect();
  const scaleRange = ({ range: [start, stop] }, fraction) => {
    const center = start + fraction * (stop - start);
    const factor = EXTRA_ZOOM_PER_NOTCH ** Math.sign(deltaY);
    return [start, stop].map((value) => center + factor * (value - center));
  };
  xaxis.range = scaleRange(xaxis, (clientX - left) / width);
  yaxis.range = scaleRange(yaxis, (bottom - clientY) / height);
}

function isSubplot(element) {
  return element.classList.contains("nsewdrag");
}
