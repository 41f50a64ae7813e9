// Selects and positions the thumbnails of one view of markers.js, so that they do not overlap.
// A thumbnail is a copy of its marker with a `width`, a `height` and, if it is beside its point,
// that `point`. All lengths are in CSS pixels.

const THUMBNAIL_ZOOM = 1.8; // From this magnification, every sample that fits has a thumbnail.
const OVERVIEW_SIZE_FRACTION = 0.065; // Of the view's width, for a thumbnail's longer edge.
const MIN_THUMBNAIL_SIZE = 24;
const MAX_OVERVIEW_SIZE = 40;
const THUMBNAIL_GAP = 5;
const MAX_PREFERRED_COUNT = 20; // The samples of a smaller selection come first.

const OCCUPANCY_CELL_SIZE = 4;
const CALLOUT_DISTANCES = [0.8, 1.1, 1.4, 1.8]; // From the point, in thumbnail widths.
const CALLOUT_DIRECTION_COUNT = 12;
const MAX_CALLOUT_MARKER_COUNT = 60; // With so few in view, one without room goes beside its point.

// Multiplicative hashing: a prime above any sample count, and its quotient by the golden ratio.
const HASH_MODULUS = 1_000_003;
const HASH_MULTIPLIER = 618_036;

// Returns a pseudorandom order that depends only on the samples, so a pan keeps most thumbnails.
function shuffleMarkers(markers) {
  const hashIndex = (index) => (index * HASH_MULTIPLIER) % HASH_MODULUS;
  // Each key holds a hash and a position. A typed array sorts much faster than an array of objects.
  const keys = new Float64Array(markers.length);
  markers.forEach(({ index }, row) => (keys[row] = hashIndex(index) * HASH_MODULUS + row));
  return Array.from(keys.sort(), (key) => markers[key % HASH_MODULUS]);
}

// Returns the [width, height] of the view's thumbnails. A small image gets a small thumbnail.
function computeThumbnailSize({ panel, width, scale }) {
  const imageSize = Math.max(...panel.imageShape.slice(0, 2));
  const overviewSize = Math.min(MAX_OVERVIEW_SIZE, OVERVIEW_SIZE_FRACTION * width, imageSize);
  return fitThumbnail(panel, scale * Math.max(MIN_THUMBNAIL_SIZE, overviewSize));
}

function toCell(length) {
  return Math.floor(length / OCCUPANCY_CELL_SIZE);
}

// Returns a function that tests whether a box is inside the view and hides no point or label.
function createEmptySpaceTest({ left, top, width, height, markers, labelBoxes }) {
  const columnCount = toCell(width) + 1;
  const isOccupied = new Uint8Array(columnCount * (toCell(height) + 1));
  for (const { x, y } of markers) isOccupied[toCell(y - top) * columnCount + toCell(x - left)] = 1;

  return (box) => {
    const [xMargin, yMargin] = [box.width, box.height].map((size) => (size + THUMBNAIL_GAP) / 2);
    const [xMin, xMax] = [box.x - left - xMargin, box.x - left + xMargin];
    const [yMin, yMax] = [box.y - top - yMargin, box.y - top + yMargin];
    if (xMin < 0 || yMin < 0 || xMax > width || yMax > height) return false;
    for (let row = toCell(yMin); row <= toCell(yMax); row++) {
      const start = row * columnCount;
      if (isOccupied.subarray(start + toCell(xMin), start + toCell(xMax) + 1).includes(1)) {
        return false;
      }
    }
    return !labelBoxes.some((labelBox) => isOverlapping(labelBox, box));
  };
}

function isOverlapping(a, b) {
  return (
    Math.abs(a.x - b.x) < (a.width + b.width) / 2 + THUMBNAIL_GAP &&
    Math.abs(a.y - b.y) < (a.height + b.height) / 2 + THUMBNAIL_GAP
  );
}

// Returns the positions around a point at which its thumbnail may be, nearest first.
function listCallouts(thumbnail) {
  return CALLOUT_DISTANCES.flatMap((distance) =>
    Array.from({ length: CALLOUT_DIRECTION_COUNT }, (_, step) => {
      const angle = (2 * Math.PI * step) / CALLOUT_DIRECTION_COUNT;
      const x = thumbnail.x + distance * thumbnail.width * Math.cos(angle);
      const y = thumbnail.y + distance * thumbnail.width * Math.sin(angle);
      return { ...thumbnail, x, y, point: thumbnail };
    }),
  );
}

function placeThumbnails(view, selectedIds) {
  const { panel, markers, representatives, zoom } = view;
  if (!panel.pixelsUrl) return [];
  const [width, height] = computeThumbnailSize(view);
  const thumbnails = [];
  const isFree = ({ x, y, id }) => {
    const box = { x, y, width, height };
    return !thumbnails.some((other) => other.id === id || isOverlapping(other, box));
  };
  const placeOnPoint = (marker) => isFree(marker) && thumbnails.push({ ...marker, width, height });

  const isEmptySpace = createEmptySpaceTest(view);
  const placeBesidePoint = (marker) => {
    const callouts = listCallouts({ ...marker, width, height });
    const callout = callouts.find((box) => isFree(box) && isEmptySpace(box));
    if (callout) thumbnails.push(callout);
  };

  const isSmallSelection = selectedIds.size <= MAX_PREFERRED_COUNT;
  const preferredMarkers = isSmallSelection ? markers.filter(({ id }) => selectedIds.has(id)) : [];
  if (zoom >= THUMBNAIL_ZOOM) {
    preferredMarkers.forEach(placeOnPoint);
    // One attempt in each small cell suffices, however many points it has.
    const testedCells = new Set();
    for (const marker of shuffleMarkers(markers)) {
      const cell = toCell(marker.y) * toCell(view.left + view.width) + toCell(marker.x);
      if (!testedCells.has(cell)) placeOnPoint(marker);
      testedCells.add(cell);
    }
    if (markers.length <= MAX_CALLOUT_MARKER_COUNT) markers.forEach(placeBesidePoint);
    return thumbnails;
  }

  // In the overview, thumbnails go beside the points. A cluster with no room gets one on top.
  const ranks = new Map(representatives.map((index, rank) => [index, rank]));
  const representativeMarkers = markers
    .filter(({ index }) => ranks.has(index))
    .sort((a, b) => ranks.get(a.index) - ranks.get(b.index));
  const overviewMarkers = [...preferredMarkers, ...representativeMarkers];
  overviewMarkers.forEach(placeBesidePoint);
  const getCluster = ({ index }) => panel.clusterLabels[index];
  for (const marker of overviewMarkers) {
    if (thumbnails.map(getCluster).includes(getCluster(marker))) continue;
    placeOnPoint({ ...marker, y: marker.y + height / 2 }); // The cluster's label is above it.
  }
  return thumbnails;
}
