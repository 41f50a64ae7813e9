// A play button and a slider that animate a chart's points without a Python rerun. See chart.js.
//
// A position is a fractional frame index: 1.5 is halfway between frames 1 and 2.

const FRAME_DURATION_MS = 700;
const SLIDER_STEP = 0.05;

function getLastPosition(root) {
  return root.props.playback.frames.length - 1;
}

// Moves the points to `position`, by linear interpolation between the two nearest frames.
function seekTo(root, position) {
  const { frames, names } = root.props.playback;
  const frameIndex = Math.floor(position);
  const previousFrame = frames[frameIndex];
  const nextFrame = frames[Math.min(frameIndex + 1, getLastPosition(root))];
  const weight = position - frameIndex;
  // A trace's `meta` holds the index of each of its points within a frame.
  const interpolateAxis = (axis) =>
    root.plot.data.map(({ meta: pointIndices }) =>
      pointIndices.map(
        (index) => (1 - weight) * previousFrame[index][axis] + weight * nextFrame[index][axis],
      ),
    );

  root.player.position = position;
  root.player.slider.value = position;
  root.player.label.textContent = names[Math.round(position)];
  return window.Plotly.restyle(root.plot, { x: interpolateAxis(0), y: interpolateAxis(1) });
}

async function startPlayback(root) {
  const { player } = root;
  const lastPosition = getLastPosition(root);
  const startPosition = player.position < lastPosition ? player.position : 0;
  const startTime = performance.now();
  const token = Symbol("playback"); // Pausing or restarting replaces it, which ends this loop.
  player.playbackToken = token;
  player.button.textContent = "Pause";
  while (root.isConnected && player.playbackToken === token) {
    const elapsedFrames = (performance.now() - startTime) / FRAME_DURATION_MS;
    await seekTo(root, Math.min(lastPosition, startPosition + elapsedFrames));
    if (player.position >= lastPosition) pausePlayback(root);
    await new Promise(requestAnimationFrame);
  }
}

function pausePlayback({ player }) {
  player.playbackToken = undefined;
  player.button.textContent = "Play";
}

function createPlayer(root) {
  const toolbar = appendElement(root, "div", { className: "cl-player" });
  const button = appendElement(toolbar, "button");
  const slider = appendElement(toolbar, "input", {
    type: "range",
    min: 0,
    step: SLIDER_STEP,
    ariaLabel: "Training snapshot",
  });
  const label = appendElement(toolbar, "span");
  button.onclick = () => (root.player.playbackToken ? pausePlayback(root) : startPlayback(root));
  slider.oninput = () => {
    pausePlayback(root);
    seekTo(root, slider.valueAsNumber);
  };
  return { button, slider, label, position: 0 };
}

function showPlayer(root) {
  root.player ??= createPlayer(root);
  pausePlayback(root);
  const lastPosition = getLastPosition(root);
  root.player.slider.max = lastPosition;
  return seekTo(root, Math.min(root.player.position, lastPosition));
}
