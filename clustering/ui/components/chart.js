// The chart component: updates a Plotly figure in place, and sends clicks and selections to Python.
// chart.py concatenates the `CHART_SCRIPTS`, which end with this file, into one module.
//
// The component's state is stored on its root element, which outlives Streamlit reruns.
// `root.props` is the `props` dict of `render_chart`.

const OFFSCREEN_DRAW_DELAY_MS = 400;
const PURGE_DELAY_MS = 500;
const MAX_SCALED_HEIGHT_FRACTION = 0.8; // of the window
const NARROW_SCREEN = window.matchMedia("(max-width: 640px)");

function addPointListeners(root) {
  const { plot } = root;
  plot.on("plotly_hover", ({ points: [point], event }) =>
    showTooltip(root, root.props.tooltip, point.customdata, event),
  );
  plot.on("plotly_unhover", () => hideTooltip(root));
  plot.on("plotly_click", ({ points: [point] }) => {
    const isHeatmap = point.data?.type === "heatmap";
    root.emitEvent(isHeatmap ? { cell: point.pointIndex } : { clickedIndex: point.customdata });
  });
  plot.on("plotly_selected", (event) => {
    const hasSelectionShape = event?.range || event?.lassoPoints;
    if (!hasSelectionShape) return;
    const uniqueIndices = new Set(event.points.map((point) => point.customdata));
    root.emitEvent({ selectedIndices: [...uniqueIndices] });
  });
  plot.on("plotly_deselect", () => root.emitEvent({ selectedIndices: [] }));
}

function addEventListeners(root) {
  if (root.props.isCanvasPlot) addHoverListener(root);
  else root.behavior.addListeners(root);
  // Plotly emits no plotly_unhover after a drag.
  root.addEventListener("pointerleave", () => hideTooltip(root));

  let previousWidth = root.offsetWidth;
  new ResizeObserver(() => {
    if (root.offsetWidth && root.offsetWidth !== previousWidth) {
      if (root.props.isCanvasPlot) root.drawnSignature = undefined;
      else Plotly.Plots.resize(root.plot);
      scheduleDraw(root); // The narrow layout or the text scale may have changed.
    }
    previousWidth = root.offsetWidth;
  }).observe(root);
}

function isOffscreen(element) {
  const { top, bottom } = element.getBoundingClientRect();
  return top > window.innerHeight || bottom < 0;
}

// Gives the figure the page's font and text color, so that it suits the light and dark themes.
function applyTheme({ data, layout }, { color, fontFamily }) {
  // Plotly's automatic contrast ignores that the cells are translucent.
  for (const trace of data) if (trace.type === "heatmap") trace.textfont = { color };
  layout.font = { color, family: fontFamily, size: 13 };
  layout.modebar = { bgcolor: "rgba(0,0,0,0)", color: "#888", activecolor: color };
  layout.newselection = { line: { color, width: 1.5, dash: "dot" } };
}

// Enlarges the text, margins and markers for a projector.
function applyScale({ data, layout }, scale) {
  const parts = [layout, ...Object.values(layout), ...(layout.annotations ?? [])];
  const fonts = parts.flatMap((part) => [part?.font, part?.tickfont, part?.title?.font]);
  for (const item of [...fonts, ...data.map((trace) => trace.marker)])
    if (typeof item?.size === "number") item.size *= scale;
  for (const side of ["l", "r", "t", "b"]) if (layout.margin?.[side]) layout.margin[side] *= scale;
}

// Returns the figure's height times the text scale, as far as that fits in the window.
function getPlotHeight(root) {
  const height = usesNarrowLayout(root) ? root.props.narrowHeight : root.props.height;
  const maxHeight = Math.max(height, MAX_SCALED_HEIGHT_FRACTION * window.innerHeight);
  return Math.round(Math.min(height * getTextScale(root), maxHeight));
}

function buildPlotlyConfig({ selectionTools, plotlyConfig }) {
  return {
    displaylogo: false,
    displayModeBar: selectionTools.length > 0,
    modeBarButtons: [[...selectionTools, "zoom2d", "pan2d", "resetScale2d", "toImage"]],
    plotGlPixelRatio: window.devicePixelRatio,
    showTips: false,
    scrollZoom: false,
    ...plotlyConfig,
  };
}

function usesNarrowLayout(root) {
  return Boolean(root.props.narrowHeight) && NARROW_SCREEN.matches;
}

async function drawFigure(root) {
  // Visible charts are drawn first.
  if (isOffscreen(root)) {
    await new Promise((resolve) => setTimeout(resolve, OFFSCREEN_DRAW_DELAY_MS));
  }
  if (!root.props.isCanvasPlot) await loadPlotly(root.props.plotlyUrl);

  const { selectionTools } = root.props;
  const figure = root.previewFigure ?? root.props.figure;
  const style = getComputedStyle(root);
  const isNarrow = usesNarrowLayout(root);
  const scale = getTextScale(root);
  const signature = [style.color, isNarrow, scale, figure, root.props.dataSignature].join();
  if (!root.isConnected || root.drawnSignature === signature) return;
  root.drawnSignature = signature;

  const { data, layout } = JSON.parse(figure);
  if (isNarrow) Object.assign(layout, layout.meta.narrowLayout);
  applyTheme({ data, layout }, style);
  applyScale({ data, layout }, scale);
  layout.height = getPlotHeight(root);
  if (!selectionTools.length) layout.dragmode = false;
  layout.selectionrevision = Date.now(); // A new figure clears the selection.

  await root.behavior.prepareDraw?.(root, layout);
  const isFirstDraw = !root.plot.hasChildNodes();
  if (root.props.isCanvasPlot) drawCanvasPlot(root, { data, layout });
  else await Plotly.react(root.plot, data, layout, buildPlotlyConfig(root.props));
  if (isFirstDraw) addEventListeners(root);
  await root.behavior.finishDraw(root);
  root.dataset.draws = Number(root.dataset.draws ?? 0) + 1; // Tests and benchmarks wait on this.
}

function scheduleDraw(root) {
  root.plot.style.height = `${getPlotHeight(root)}px`;
  const previousDraw = root.pendingDraw ?? Promise.resolve();
  root.pendingDraw = previousDraw.then(() => drawFigure(root)).catch(console.error);
}

// The steps that another component may replace, as embedding_view/plot.js does.
const DEFAULT_BEHAVIOR = {
  addListeners: addPointListeners,
  finishDraw: (root) => root.props.playback && showPlayer(root),
};

function renderChart({ data: props, parentElement, setTriggerValue }, behavior = DEFAULT_BEHAVIOR) {
  const root =
    parentElement.querySelector(".cl-chart") ??
    appendElement(parentElement, "div", { className: "cl-chart" });
  root.plot ??= appendElement(root, "div", { className: "cl-plot" });
  root.props = props;
  root.behavior = behavior;
  root.emitEvent = (payload) => {
    if (props.emitsEvents) setTriggerValue("action", payload);
  };
  // slider_preview.js replaces the figure until a rerun has sent the one for the sliders' values.
  root.showPreview = (figure) => {
    if (figure === root.previewFigure) return;
    root.previewFigure = figure;
    scheduleDraw(root);
  };
  root.setAttribute("role", "figure");
  root.setAttribute("aria-label", props.ariaLabel);
  scheduleDraw(root);

  // A page can hold only a few WebGL contexts, so release this one once the chart is unmounted.
  return () =>
    setTimeout(() => {
      if (!root.isConnected && !props.isCanvasPlot) window.Plotly?.purge(root.plot);
    }, PURGE_DELAY_MS);
}
