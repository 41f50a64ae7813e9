// A stage shows one state of a demo: its sentence, its numbers and its panels.

const RENDERERS = {
  points: renderPoints,
  tiles: renderTiles,
  figure: renderFigure,
  featureMaps: renderFeatureMaps,
  drawing: renderDrawing,
};

function waitForPaint() {
  return new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
}

// Shows text in which ** delimits bold passages.
function showSentence(element, sentence) {
  element.replaceChildren();
  sentence.split("**").forEach((textContent, index) => {
    appendElement(element, index % 2 ? "strong" : "span", { textContent });
  });
}

function showNumbers(element, numbers) {
  element.replaceChildren();
  for (const { label, value, detail } of numbers) {
    const item = appendElement(element, "div");
    appendElement(item, "dt", { textContent: label });
    const description = appendElement(item, "dd", { textContent: `${value} ` });
    appendElement(description, "small", { textContent: detail });
  }
}

// Draws the panel, unless it is hidden or would not change.
async function drawPanel(panel) {
  const { renderer, lookups } = panel.definition;
  const parts = lookups.map((lookup) => getContent(lookup, panel.state));
  const readsState = renderer === "featureMaps" || renderer === "drawing";
  const inputs = [
    ...parts,
    readsState && panel.state,
    panel.clientWidth,
    panel.clientHeight,
    panel.hoveredIndex,
    getComputedStyle(panel).color,
  ];
  if (!panel.clientWidth || inputs.every((input, index) => input === panel.drawnInputs?.[index]))
    return;
  panel.drawnInputs = inputs;
  cancelAnimationFrame(panel.animationFrame);

  const content = Object.assign({}, ...parts);
  if (content.message) drawMessage(panel, content.message);
  else await RENDERERS[renderer](panel, content);
}

// Appends a stage, and returns its element, whose `show(state)` draws a state.
function buildStage(parent, bundle, { plotlyUrl, setOption }) {
  const stage = appendElement(parent, "section", { className: "cl-pg-stage" });
  const heading = appendElement(stage, "p", { className: "cl-pg-state" });
  const sentence = appendElement(stage, "p", { className: "cl-pg-sentence", ariaLive: "polite" });
  const numbers = appendElement(stage, "dl", { className: "cl-pg-numbers" });
  const grid = appendElement(stage, "div", { className: "cl-pg-panels" });

  const onSampleHover = (index) => {
    panels[0].hoveredIndex = index;
    requestDraw();
  };
  const panels = bundle.panels.map((definition) => {
    const figure = appendElement(grid, "figure", { style: `grid-area: ${definition.name}` });
    appendElement(figure, "figcaption", { textContent: definition.title });
    const properties = {
      className: "cl-pg-panel",
      definition,
      plotlyUrl,
      setOption,
      onSampleHover,
    };
    return appendElement(figure, "div", properties);
  });

  const figures = panels.filter((panel) => panel.definition.renderer === "figure");
  const pictures = panels.filter((panel) => !figures.includes(panel));
  // Tests and benchmarks wait on these counters.
  const countDraw = (name) => (stage.dataset[name] = Number(stage.dataset[name] ?? 0) + 1);

  // Canvases are painted first, because Plotly is slower. Requests during a draw are coalesced.
  let isDrawing = false;
  let isStale = false;
  async function requestDraw() {
    isStale = true;
    if (isDrawing) return;
    isDrawing = true;
    try {
      while (isStale) {
        isStale = false;
        await Promise.all(pictures.map(drawPanel)).then(() => countDraw("pictureDraws"));
        await waitForPaint();
        await Promise.all(figures.map(drawPanel));
      }
      countDraw("draws");
    } finally {
      isDrawing = false;
    }
  }

  stage.show = (state, title = "") => {
    const readout = getContent(bundle.readout, state);
    heading.textContent = title;
    showSentence(sentence, readout.sentence);
    showNumbers(numbers, readout.numbers);
    panels.forEach((panel) => (panel.state = state));
    requestDraw();
  };
  const resizeObserver = new ResizeObserver(() => panels[0].state && requestDraw());
  panels.forEach((panel) => resizeObserver.observe(panel));
  stage.requestDraw = requestDraw;
  return stage;
}
