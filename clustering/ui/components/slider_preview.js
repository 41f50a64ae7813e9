// Shows the figures for the sliders' values until a rerun has rendered them. See slider_preview.py.
//
// A position has the index of each slider's stop. `state` outlives reruns, and `state.props` has the
// position of the last one.

const PREFETCH_DELAY_MS = 50;

function findSliderInputs({ container, props }) {
  const inputs = [...container.querySelectorAll('.stSlider input[type="range"]')];
  return props.sliders.map(({ label }) => inputs.find(({ ariaLabel }) => ariaLabel === label));
}

function getPosition(state) {
  return findSliderInputs(state).map((input, sliderIndex) =>
    input
      ? Math.round((input.valueAsNumber - input.min) / input.step)
      : state.props.sliders[sliderIndex].index,
  );
}

// Resolves to the preview, or to undefined if the next rerun has replaced its URL.
function fetchPreview({ props, responses }, position) {
  const query = new URLSearchParams(props.sliders.map(({ name }, i) => [name, position[i]]));
  const url = `${props.url}?${query}`;
  if (!responses.has(url)) {
    const parseResponse = (response) => (response.ok ? response.json() : undefined);
    responses.set(url, fetch(url).then(parseResponse, () => undefined));
  }
  return responses.get(url);
}

// Requests the likely next values of the focused slider: its neighbors, and its last move repeated.
function prefetchPreviews(state) {
  const sliderIndex = findSliderInputs(state).indexOf(document.activeElement);
  if (sliderIndex < 0) return;
  const position = getPosition(state);
  for (const offset of [state.lastMove[sliderIndex] || 1, 1, -1]) {
    const index = position[sliderIndex] + offset;
    const isInRange = index >= 0 && index < state.props.sliders[sliderIndex].stopCount;
    if (isInRange) fetchPreview(state, position.with(sliderIndex, index));
  }
}

function schedulePrefetch(state) {
  clearTimeout(state.prefetchTimer);
  state.prefetchTimer = setTimeout(prefetchPreviews, PREFETCH_DELAY_MS, state);
}

// Shows `state.preview`, or what the last rerun rendered if it is undefined.
function showPreview({ container, preview }) {
  container.classList.toggle("cl-slider-moving", Boolean(preview));
  container.querySelectorAll(".cl-chart").forEach((chart, index) => {
    chart.showPreview(preview?.figures[index]);
  });
  container.querySelectorAll(".cl-line").forEach((line, index) => {
    const html = preview?.imageLines[index];
    if (html === line.previewHtml) return;
    line.renderedHtml ??= line.innerHTML;
    line.previewHtml = html;
    line.innerHTML = html ?? line.renderedHtml;
  });
}

// Updates the preview. During a drag, only one request is pending at a time.
async function followSliders(state) {
  if (state.isFetching) return;
  const { props } = state;
  const position = getPosition(state);
  if (props.sliders.every(({ index }, i) => index === position[i])) {
    state.preview = undefined;
  } else {
    state.isFetching = true;
    const preview = await fetchPreview(state, position);
    state.isFetching = false;
    if (!state.element.isConnected) return;
    if (state.props !== props) return followSliders(state);
    state.preview = preview;
  }
  showPreview(state);
  if (`${getPosition(state)}` !== `${position}`) followSliders(state);
}

function handleMutations(state, mutations) {
  if (!state.element.isConnected) return removePreview(state);
  const position = getPosition(state);
  if (`${position}` !== `${state.position}`) {
    state.lastMove = position.map((index, i) => index - state.position[i]);
    state.position = position;
    followSliders(state);
  } else if (state.preview && mutations.some(({ target }) => target.matches(".stHtml"))) {
    showPreview(state); // The rerun for an earlier value has replaced the images.
  }
}

function removePreview(state) {
  state.observer.disconnect();
  state.container.removeEventListener("focusin", state.handleFocus);
  state.preview = undefined;
  showPreview(state);
}

function createState(element) {
  const container = element.closest(".stVerticalBlock");
  const state = { element, container, lastMove: [] };
  state.handleFocus = () => schedulePrefetch(state);
  container.addEventListener("focusin", state.handleFocus);
  state.observer = new MutationObserver((mutations) => handleMutations(state, mutations));
  state.observer.observe(container, { subtree: true, childList: true, attributeFilter: ["value"] });
  return state;
}

export default function renderSliderPreview({ data: props, parentElement }) {
  const state = (parentElement.previewState ??= createState(parentElement));
  Object.assign(state, { props, responses: new Map() });
  state.position = getPosition(state);
  followSliders(state);
  schedulePrefetch(state);
}
