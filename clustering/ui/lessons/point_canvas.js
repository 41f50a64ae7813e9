// A canvas that adds random points under a brush and sends all points to Python.
// Coordinates are in CSS pixels, with the origin at the bottom left.

const PIXEL_RATIO = 2;
const POINT_COLOR = "#3f90da";
const POINT_RADIUS = 2.2;
const BRUSH_RADIUS = 14;

// The number of points that each input event adds.
const POINTS_PER_CLICK = 5;
const POINTS_PER_MOVE = 2;
const POINTS_PER_KEY_PRESS = 8;

const KEY_STEP = 12;
const ARROW_KEY_OFFSETS = {
  ArrowLeft: [-KEY_STEP, 0],
  ArrowRight: [KEY_STEP, 0],
  ArrowUp: [0, KEY_STEP],
  ArrowDown: [0, -KEY_STEP],
};

function appendElement(parent, tagName, properties) {
  return parent.appendChild(Object.assign(document.createElement(tagName), properties));
}

function clampToRange(value, minimum, maximum) {
  return Math.min(maximum, Math.max(minimum, value));
}

// Sample from a triangular distribution within BRUSH_RADIUS of `center`, rounded to one decimal.
function sampleCoordinate(center) {
  const offset = BRUSH_RADIUS * (Math.random() - Math.random());
  return Math.round(10 * (center + offset)) / 10;
}

export default function renderPointCanvas({ data: props, parentElement, setStateValue }) {
  // Streamlit calls this function on every rerun. The existing canvas is kept.
  const existingRoot = parentElement.querySelector(".cl-point-canvas");
  if (existingRoot) {
    existingRoot.receiveStoredPoints(props.storedPoints);
    return;
  }

  const { initialPoints, width, height, maxPointCount } = props;
  const root = appendElement(parentElement, "div", { className: "cl-point-canvas" });
  const canvas = appendElement(root, "canvas", {
    width: PIXEL_RATIO * width,
    height: PIXEL_RATIO * height,
    tabIndex: 0,
    ariaLabel: "Your points",
  });
  const context = canvas.getContext("2d");
  const brush = { x: width / 2, y: height / 2 };
  let points = [...(props.storedPoints ?? initialPoints)];
  let storedJson = JSON.stringify(props.storedPoints);
  const unconfirmedEdits = []; // The JSON of each value that was sent and has not come back.

  function traceCircle(x, y, radius) {
    context.beginPath();
    context.arc(x, y, radius, 0, 2 * Math.PI);
  }

  function redrawCanvas() {
    context.setTransform(PIXEL_RATIO, 0, 0, -PIXEL_RATIO, 0, PIXEL_RATIO * height);
    context.clearRect(0, 0, width, height);
    context.fillStyle = POINT_COLOR;
    context.strokeStyle = POINT_COLOR;
    for (const [x, y] of points) {
      traceCircle(x, y, POINT_RADIUS);
      context.fill();
    }
    if (canvas.matches(":hover, :focus-visible")) {
      traceCircle(brush.x, brush.y, BRUSH_RADIUS);
      context.stroke();
    }
  }

  function addPoints(count) {
    const targetLength = Math.min(points.length + count, maxPointCount);
    while (points.length < targetLength) {
      points.push([sampleCoordinate(brush.x), sampleCoordinate(brush.y)]);
    }
  }

  // null selects the exercise's original dataset. The time makes a repeated edit a change.
  function sendEdit(editedPoints) {
    unconfirmedEdits.push(JSON.stringify(editedPoints));
    setStateValue("edit", { points: editedPoints, time: Date.now() });
  }

  function sendPoints() {
    sendEdit([...points]);
  }

  // Adopt a change that was made elsewhere. The echo of an own edit may be older than `points`.
  root.receiveStoredPoints = (storedPoints) => {
    const json = JSON.stringify(storedPoints);
    if (json === storedJson) return;
    storedJson = json;
    const editIndex = unconfirmedEdits.indexOf(json);
    unconfirmedEdits.splice(0, editIndex < 0 ? Infinity : editIndex + 1);
    if (editIndex < 0) {
      points = [...(storedPoints ?? initialPoints)];
      redrawCanvas();
    }
  };

  function moveBrushToPointer(event) {
    const bounds = canvas.getBoundingClientRect();
    brush.x = ((event.clientX - bounds.left) * width) / bounds.width;
    brush.y = ((bounds.bottom - event.clientY) * height) / bounds.height;
  }

  function handlePointerDown(event) {
    canvas.setPointerCapture(event.pointerId);
    moveBrushToPointer(event);
    addPoints(POINTS_PER_CLICK);
    redrawCanvas();
  }

  function handlePointerMove(event) {
    moveBrushToPointer(event);
    if (canvas.hasPointerCapture(event.pointerId)) addPoints(POINTS_PER_MOVE);
    redrawCanvas();
  }

  function handleKeyDown(event) {
    const offset = ARROW_KEY_OFFSETS[event.key];
    if (offset) {
      brush.x = clampToRange(brush.x + offset[0], 0, width);
      brush.y = clampToRange(brush.y + offset[1], 0, height);
    } else if (event.key === " ") {
      addPoints(POINTS_PER_KEY_PRESS);
      sendPoints();
    } else {
      return;
    }
    event.preventDefault();
    redrawCanvas();
  }

  function clearPoints() {
    points = [];
    redrawCanvas();
    sendPoints();
  }

  function resetPoints() {
    points = [...initialPoints];
    redrawCanvas();
    sendEdit(null);
  }

  canvas.addEventListener("pointerdown", handlePointerDown);
  canvas.addEventListener("pointermove", handlePointerMove);
  canvas.addEventListener("pointerup", sendPoints);
  canvas.addEventListener("keydown", handleKeyDown);
  for (const eventType of ["pointerleave", "focus", "blur"]) {
    canvas.addEventListener(eventType, redrawCanvas);
  }
  appendElement(root, "button", { textContent: "Clear", onclick: clearPoints });
  appendElement(root, "button", { textContent: "Reset", onclick: resetPoints });
  redrawCanvas();
}
