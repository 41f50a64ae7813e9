// The embedding plot. Plotly provides the axes, zoom, lasso, legend and annotations (chart.js), and
// markers.js draws the samples. `root.props` is the `props` dict of `render_embedding_plot`.

const DOUBLE_CLICK_DELAY_MS = 250;
const TOOLBAR_BUTTONS = ["lasso2d", "select2d", "pan2d", "zoomIn2d", "zoomOut2d"];

function scheduleMarkerDraw(root) {
  root.frameRequest ??= requestAnimationFrame(() => {
    root.frameRequest = undefined;
    drawMarkers(root);
  });
}

// Tests a point by the even-odd rule.
function isInsidePolygon({ x, y }, xs, ys) {
  let isInside = false;
  for (let i = 0, j = xs.length - 1; i < xs.length; j = i++) {
    if (ys[i] > y === ys[j] > y) continue;
    if (x < xs[i] + ((xs[j] - xs[i]) * (y - ys[i])) / (ys[j] - ys[i])) isInside = !isInside;
  }
  return isInside;
}

// Lists the samples in a lasso or box. With Shift, they are added to the listed ones.
function selectEnclosedSamples(root, { lassoPoints, range }) {
  const shape = lassoPoints ?? range;
  const view = root.views?.find(({ suffix }) => `x${suffix}` in shape);
  if (!view) return;
  let xs = shape[`x${view.suffix}`].map(view.toPixelX);
  let ys = shape[`y${view.suffix}`].map(view.toPixelY);
  if (!lassoPoints) [xs, ys] = [[0, 1, 1, 0].map((i) => xs[i]), [0, 0, 1, 1].map((i) => ys[i])];
  const enclosedMarkers = view.markers.filter((marker) => isInsidePolygon(marker, xs, ys));
  // In a shuffled order, the first images of the grid are representative.
  const enclosedIds = shuffleMarkers(enclosedMarkers).map(({ id }) => id);
  const addToListed = () => [...new Set(enclosedIds.concat(root.selection.listedIds))];
  listSamples(root, root.isShiftPressed ? addToListed() : enclosedIds, "in the lasso");
}

// Recolors the markers while the K slider moves, before the server has applied the cut.
async function previewCut(root, cutPreview, clusterCount) {
  const { leavesUrl, parents, clusterIds } = cutPreview;
  const { palette } = root.props;
  // As in `ClusterHierarchy`, a leaf that has not split off yet belongs to its earlier parent.
  const leafColors = clusterIds.map((clusterId) => palette[clusterId % palette.length]);
  for (let leaf = clusterCount; leaf < parents.length; leaf++) {
    leafColors[leaf] = leafColors[parents[leaf]];
  }
  const leaves = await fetchArray(leavesUrl);
  const isApplied = clusterCount === cutPreview.clusterCount;
  root.getPreviewColor = leaves && !isApplied ? (index) => leafColors[leaves[index]] : undefined;
  const wasPreviewing = root.classList.contains("cl-previewing");
  root.classList.toggle("cl-previewing", !isApplied);
  if (wasPreviewing || !isApplied) scheduleMarkerDraw(root);
}

// Previews the slider's value if it differs from the drawn cut, now and whenever it changes.
function followKSlider(root) {
  const { cutPreview } = root.props;
  root.sliderObserver?.disconnect();
  root.getPreviewColor = undefined;
  root.classList.remove("cl-previewing");
  if (!cutPreview) return;
  const updatePreview = () => {
    const slider = document.querySelector(cutPreview.sliderSelector);
    if (!root.isConnected) root.sliderObserver.disconnect();
    else if (slider) return previewCut(root, cutPreview, slider.valueAsNumber);
  };
  // Streamlit may mount the slider after the plot, so this observes the whole page.
  root.sliderObserver = new MutationObserver((mutations) => {
    if (mutations.some(({ target }) => target.matches(cutPreview.sliderSelector))) updatePreview();
  });
  root.sliderObserver.observe(document.body, { subtree: true, attributeFilter: ["value"] });
  return updatePreview();
}

function addViewListeners(root) {
  const { plot } = root;
  for (const eventName of ["plotly_relayouting", "plotly_relayout", "plotly_restyle"]) {
    plot.on(eventName, (changes) => {
      if (!changes?.selections) scheduleMarkerDraw(root);
    });
  }
  plot.on("plotly_relayout", (changes) => storeZoom(root, changes));
  plot.on("plotly_selected", (event) => {
    if (!event?.lassoPoints && !event?.range) return;
    selectEnclosedSamples(root, event);
    // The highlighted markers replace the outline.
    requestAnimationFrame(() => setTimeout(() => Plotly.relayout(plot, { selections: [] })));
  });

  plot.addEventListener("pointerdown", (event) => {
    root.isShiftPressed = event.shiftKey;
    hideTooltip(root);
  });
  plot.addEventListener("pointermove", (event) => {
    const hit =
      event.buttons === 0 && isSubplot(event.target) ? findMarker(root, event) : undefined;
    if (!hit) hideTooltip(root);
    else if (hit.marker.index !== root.hoveredIndex) {
      showTooltip(root, hit.panel, hit.marker.index, event);
    }
  });
  plot.addEventListener("wheel", (event) => accelerateZoom(root, event), { capture: true });
  plot.addEventListener("click", (event) => {
    clearTimeout(root.clickTimer);
    if (!isSubplot(event.target)) return;
    if (event.detail > 1) {
      listSamples(root, []);
      resetZoom(root);
      return;
    }
    const hit = findMarker(root, event);
    const openSample = () => reportSelection(root, { openedId: hit.marker.id });
    if (hit) root.clickTimer = setTimeout(openSample, DOUBLE_CLICK_DELAY_MS);
  });
}

const VIEW_BEHAVIOR = {
  addListeners: addViewListeners,
  async prepareDraw(root, layout) {
    await loadMarkers(root);
    restoreZoom(root, layout);
    // Plotly rebuilds the whole plot if its configuration has a new function.
    root.resetButton ??= { name: "Reset", icon: Plotly.Icons.home, click: () => resetZoom(root) };
    root.props.plotlyConfig = {
      modeBarButtons: [[...TOOLBAR_BUTTONS, root.resetButton]],
      scrollZoom: root.props.canScrollZoom,
      doubleClick: false,
    };
  },
  async finishDraw(root) {
    root.canvas ??= root.insertBefore(document.createElement("canvas"), root.plot);
    await followKSlider(root);
    drawMarkers(root);
  },
};

export default function renderEmbeddingPlot(component) {
  const { markers, panels, cutPreview, selection } = component.data;
  component.data.dataSignature = JSON.stringify([markers, panels, cutPreview]);
  const cleanUp = renderChart(component, VIEW_BEHAVIOR);
  const root = component.parentElement.querySelector(".cl-chart");
  root.classList.add("cl-embedding");
  connectSelection(root, selection, scheduleMarkerDraw);
  return cleanUp;
}
