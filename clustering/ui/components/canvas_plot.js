// Draws a figure of `plot_assignments` without Plotly, which is too slow to follow a slider.
// The figure has only markers and annotations, at equal scales. Its only interaction is hovering.

const ARRAY_TYPES = {
  i1: Int8Array,
  i2: Int16Array,
  i4: Int32Array,
  f4: Float32Array,
  f8: Float64Array,
};

// Decodes an array of plotting/serialization.py.
function decodeArray({ dtype, bdata }) {
  const bytes = Uint8Array.from(atob(bdata), (character) => character.charCodeAt(0));
  return new ARRAY_TYPES[dtype](bytes.buffer);
}

// Returns a function from data coordinates to pixels that centers the axis ranges in the margins.
function createProjection({ xaxis, yaxis, margin }, width, height) {
  const [[xMin, xMax], [yMin, yMax]] = [xaxis.range, yaxis.range];
  const innerWidth = width - margin.l - margin.r;
  const innerHeight = height - margin.t - margin.b;
  const scale = Math.min(innerWidth / (xMax - xMin), innerHeight / (yMax - yMin));
  return (x, y) => ({
    x: margin.l + innerWidth / 2 + scale * (x - (xMin + xMax) / 2),
    y: margin.t + innerHeight / 2 - scale * (y - (yMin + yMax) / 2),
  });
}

function projectTrace(trace, project) {
  const [xs, ys, indices] = [trace.x, trace.y, trace.customdata].map(decodeArray);
  const { color, size, line } = trace.marker;
  return Array.from(indices, (index, row) => {
    const { x, y } = project(xs[row], ys[row]);
    return { x, y, index, color, size, line };
  });
}

function drawOutlinedPoint(context, { x, y, color, size, line }) {
  Object.assign(context, { fillStyle: color, strokeStyle: line.color, lineWidth: line.width });
  context.beginPath();
  context.arc(x, y, size / 2, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

function appendLabel(plot, { text, x, y, yshift, font, bgcolor }, project) {
  const position = project(x, y);
  const label = appendElement(plot, "span", { className: "annotation", textContent: text });
  Object.assign(label.style, {
    left: `${position.x}px`,
    top: `${position.y - yshift}px`,
    color: font.color,
    fontSize: `${font.size}px`,
    fontWeight: font.weight,
    background: bgcolor,
  });
}

function addHoverListener(root) {
  root.plot.addEventListener("pointermove", (event) => {
    const index = findMarker(root, event)?.marker.index;
    if (index === undefined) hideTooltip(root);
    else if (index !== root.hoveredIndex) showTooltip(root, root.props.tooltip, index, event);
  });
}

function drawCanvasPlot(root, { data, layout }) {
  const { plot } = root;
  const size = { width: root.offsetWidth, height: layout.height };
  const project = createProjection(layout, size.width, size.height);
  const markers = data.flatMap((trace) => projectTrace(trace, project));
  root.views = [{ markers, thumbnails: [] }];

  root.canvas ??= document.createElement("canvas");
  plot.classList.add("cl-canvas-plot");
  plot.replaceChildren(root.canvas);
  const context = resetCanvas(root.canvas, size);
  const { plain = [], outlined = [] } = Object.groupBy(markers, ({ line }) =>
    line ? "outlined" : "plain",
  );
  const view = { left: 0, top: 0, ...size, scale: 1, markers: plain };
  if (size.width > 0) drawPoints(context, view, () => 1); // A hidden chart has no width.
  for (const marker of outlined) drawOutlinedPoint(context, marker);
  for (const annotation of layout.annotations) appendLabel(plot, annotation, project);
  separateLabels(plot);
}
