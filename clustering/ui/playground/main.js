// The Playground's screen, the previews on Home, and a demo in a lesson. component.py concatenates
// the scripts into one module, and `root.props` is its `props` dict.

// Safari allows only 100 changes of the URL in 10 seconds.
const URL_UPDATE_DELAY_MS = 120;

const bundlePromises = new Map();

function loadBundle(url) {
  if (!bundlePromises.has(url))
    bundlePromises.set(
      url,
      fetch(url).then((response) => response.json()),
    );
  return bundlePromises.get(url);
}

// Points `link` at a page of the app. A plain click opens it within the session.
function setLinkTarget(root, link, path, query) {
  link.href = `${path}?${new URLSearchParams(query)}`;
  link.onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    root.followLink({ path, query });
  };
}

// Returns "Label value" for the first control, and for each other one that differs between states.
function describeState(bundle, state, otherState) {
  return bundle.controls
    .filter(({ name }, index) => index === 0 || state[name] !== otherState[name])
    .map((control) => `${control.label} ${getOptionLabel(control, state[control.name])}`)
    .join(" · ");
}

function buildTabs(root, currentName) {
  const tabs = appendElement(root, "nav", { className: "cl-pg-tabs", ariaLabel: "Demos" });
  for (const { name, title } of root.props.demos) {
    appendElement(tabs, "button", {
      textContent: title,
      ariaCurrent: name === currentName,
      onclick: () => {
        if (name === currentName) root.querySelector("input").focus();
        else showDemo(root, new URLSearchParams({ demo: name }));
      },
    });
  }
  return tabs;
}

async function showDemo(root, params) {
  const { demos, plotlyUrl } = root.props;
  const warnings = [];
  const name = params.get("demo") ?? demos[0].name;
  const demo = demos.find((candidate) => candidate.name === name) ?? demos[0];
  if (demo.name !== name)
    warnings.push(
      describeInvalidParam(
        "demo",
        name,
        demos.map(({ name }) => name),
      ),
    );
  root.requestedParams = params;
  const bundle = await loadBundle(demo.url);
  if (root.requestedParams !== params) return;

  let state = readState(bundle, params, "", warnings);
  let pinnedState = readPinnedState(bundle, params, warnings);
  const setOption = (controlName, id) => {
    state = { ...state, [controlName]: id };
    update();
  };

  // The controls come first for the keyboard. The stylesheet moves the tabs above them.
  root.querySelectorAll(".js-plotly-plot").forEach((plot) => window.Plotly.purge(plot));
  root.replaceChildren();
  root.dataset.demo = bundle.name;
  appendElement(root, "h1", { className: "cl-pg-title", textContent: "Playground" });
  const controls = appendElement(root, "div", { className: "cl-pg-controls" });
  const updateControls = buildControls(controls, bundle.controls, setOption);
  if (warnings.length) appendElement(root, "p", { role: "alert", textContent: warnings.join(" ") });
  const stages = appendElement(root, "div", { className: "cl-pg-stages" });
  const pinnedStage = buildStage(stages, bundle, { plotlyUrl, setOption });
  const stage = buildStage(stages, bundle, { plotlyUrl, setOption });
  appendElement(root, "p", { className: "cl-pg-provenance", textContent: bundle.provenance });
  const tabs = buildTabs(root, bundle.name);
  const pinButton = appendElement(tabs, "button", { className: "cl-pg-pin" });
  const trainLink = appendElement(tabs, "a", { textContent: "Train this on my data" });
  pinButton.title = "Keep this state on screen, beside the next one";
  pinButton.onclick = () => {
    pinnedState = pinnedState ? null : state;
    update();
  };

  function update() {
    updateControls(state);
    pinButton.textContent = pinnedState ? "Unpin" : "Pin";
    pinnedStage.hidden = !pinnedState;
    stages.classList.toggle("cl-pg-pinned", Boolean(pinnedState));
    stage.show(state, pinnedState ? `Now: ${describeState(bundle, state, pinnedState)}` : "");
    if (pinnedState)
      pinnedStage.show(pinnedState, `Pinned: ${describeState(bundle, pinnedState, state)}`);
    setLinkTarget(root, trainLink, "train", getContent(bundle.readout, state).trainQuery);

    const query = new URLSearchParams(buildQuery(bundle, state, pinnedState));
    clearTimeout(root.urlTimer);
    root.urlTimer = setTimeout(() => {
      const isPageOpen = root.isConnected && location.pathname === root.pathname;
      if (document.querySelector(".cl-presenting")) query.set("present", 1);
      if (isPageOpen) history.replaceState(history.state, "", `?${query}`);
    }, URL_UPDATE_DELAY_MS);
  }

  root.pathname = location.pathname;
  update();
  controls.querySelector("input").focus({ preventScroll: true });
  demos.forEach(({ url }) => loadBundle(url));
}

async function showPreview(root, demo) {
  const card = appendElement(root, "article");
  appendElement(card, "strong", { textContent: demo.question });
  const bundle = await loadBundle(demo.url);
  let state = readState(bundle, new URLSearchParams());
  const setOption = (controlName, id) => {
    state = { ...state, [controlName]: id };
    update();
  };
  const updateControls = buildControls(card, bundle.controls.slice(0, 1), setOption);
  const stage = buildStage(card, bundle, { setOption });
  const link = appendElement(card, "a", { textContent: "Open in the Playground" });

  function update() {
    updateControls(state);
    stage.show(state);
    setLinkTarget(root, link, "playground", buildQuery(bundle, state));
  }
  update();
}

async function showEmbeddedDemo(root) {
  const { demos, plotlyUrl, embedding } = root.props;
  root.ariaBusy = true;
  const bundle = await loadBundle(demos[0].url);
  let state = embedding.initialState;
  const setOption = (controlName, id) => {
    state = { ...state, [controlName]: id };
    update();
  };

  root.dataset.demo = bundle.name;
  const updateControls = buildControls(
    appendElement(root, "div", { className: "cl-pg-controls" }),
    bundle.controls.filter(({ name }) => embedding.controlNames.includes(name)),
    setOption,
  );
  const stages = appendElement(root, "div", { className: "cl-pg-stages" });
  const stage = buildStage(stages, bundle, { plotlyUrl, setOption });
  const footer = appendElement(root, "p", { className: "cl-pg-provenance" });
  footer.textContent = `${bundle.provenance} `;
  const link = appendElement(footer, "a", { textContent: "Open in the Playground" });

  function update() {
    updateControls(state);
    stage.show(state);
    setLinkTarget(root, link, "playground", buildQuery(bundle, state));
  }
  update();
  root.ariaBusy = false;
}

export default function renderPlayground({ data: props, parentElement, setTriggerValue }) {
  let className = props.isPreview ? "cl-pg-previews" : "cl-playground";
  if (props.embedding) className += " cl-pg-embedded";
  const existingRoot = parentElement.querySelector(".cl-pg");
  const root =
    existingRoot ?? appendElement(parentElement, "div", { className: `cl-pg ${className}` });
  root.props = props;
  root.followLink = (link) => setTriggerValue("link", link);

  if (existingRoot) {
    // The theme may have changed.
    root.querySelectorAll(".cl-pg-stage:not([hidden])").forEach((stage) => stage.requestDraw());
  } else if (props.isPreview) {
    props.demos.forEach((demo) => showPreview(root, demo));
  } else if (props.embedding) {
    showEmbeddedDemo(root);
  } else {
    showDemo(root, new URLSearchParams(location.search));
  }
}
