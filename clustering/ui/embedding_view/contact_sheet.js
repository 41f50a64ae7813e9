// The contact sheet. `root.props` is the `props` dict of `render_contact_sheet`.

const NAME_COMMIT_DELAY_MS = 600; // After the last keystroke, so that a reload loses no name.
const ROW_HEADING_WIDTH = 170; // In CSS pixels, as in view.css.
const TILE_HEIGHT = 50;
const MAX_TILE_ASPECT_RATIO = 1.5; // Tiles are wider for landscape images.
const MIN_COLUMN_COUNT = 6;
const LEAST_TYPICAL_FRACTION = 0.4; // Of a row's tiles.

// Reports all names that the server does not have yet, since Streamlit may drop an earlier event.
function commitNames(root) {
  clearTimeout(root.commitTimer);
  if (root.editedNames.size === 0) return;
  reportSelection(root, { names: Object.fromEntries(root.editedNames) });
}

function appendNameInput(root, parent, clusterId) {
  const input = appendElement(parent, "input", {
    clusterId,
    placeholder: "Type a name",
    ariaLabel: `Name of cluster ${clusterId}`,
    maxLength: root.props.maxNameLength,
    onchange: () => commitNames(root),
  });
  input.oninput = () => {
    root.editedNames.set(clusterId, input.value);
    clearTimeout(root.commitTimer);
    root.commitTimer = setTimeout(() => commitNames(root), NAME_COMMIT_DELAY_MS);
  };
  input.onkeydown = (event) => {
    if (!["Enter", "Tab"].includes(event.key) || event.isComposing) return;
    const inputs = [...root.body.querySelectorAll("input")];
    const nextInput = inputs[inputs.indexOf(input) + (event.shiftKey ? -1 : 1)];
    if (!nextInput) return;
    event.preventDefault();
    nextInput.select();
    nextInput.focus();
  };
}

function appendClusterRow(root, { clusterId, description }, memberIds, columnCount) {
  const row = appendElement(root.body, "section");
  const heading = appendElement(row, "div", { className: "cl-row-heading" });
  const { palette } = root.props;
  const badge = appendElement(heading, "b", { textContent: clusterId });
  badge.style.borderColor = palette[clusterId % palette.length];
  appendNameInput(root, heading, clusterId);
  appendElement(heading, "small", { textContent: description, title: description });

  const tiles = appendElement(row, "div", { className: "cl-row-tiles" });
  const tileCount = Math.min(memberIds.length, columnCount - 1);
  const lastCount = Math.floor(
    LEAST_TYPICAL_FRACTION * columnCount * (tileCount / (columnCount - 1)),
  );
  const appendTiles = (sampleIds) => sampleIds.forEach((id) => appendTile(root, tiles, id));
  appendTiles(memberIds.slice(0, tileCount - lastCount));
  appendElement(tiles, "button", {
    className: "cl-show-all",
    textContent: `All ${memberIds.length.toLocaleString("en-US")}`,
    ariaLabel: `Show all of cluster ${clusterId}`,
    title: "Show the whole cluster in the grid, least typical first",
    onclick: () =>
      listSamples(
        root,
        [...memberIds].reverse(),
        `in cluster ${clusterId}, least typical first`,
        clusterId,
      ),
  });
  appendTiles(memberIds.slice(memberIds.length - lastCount));
}

function updateNames(root) {
  for (const input of root.body.querySelectorAll("input")) {
    const storedName = root.panels[0].clusterNames[input.clusterId] ?? "";
    const normalizeName = (name) => name?.trim().split(/\s+/).join(" ");
    if (normalizeName(root.editedNames.get(input.clusterId)) === storedName) {
      root.editedNames.delete(input.clusterId);
    }
    const name = root.editedNames.get(input.clusterId) ?? storedName;
    if (normalizeName(input.value) !== normalizeName(name)) input.value = name;
  }
}

async function updateContactSheet(root) {
  const { props } = root;
  const [isCurrent, order] = await Promise.all([
    loadGalleryPanels(root),
    fetchArray(props.orderUrl),
  ]);
  if (!isCurrent || !order || root.props !== props) return;

  const [imageHeight, imageWidth] = root.panels[0].imageShape ?? [1, 1];
  const aspectRatio = Math.min(MAX_TILE_ASPECT_RATIO, Math.max(1, imageWidth / imageHeight));
  root.style.setProperty("--aspect-ratio", aspectRatio);
  const availableWidth = root.offsetWidth - ROW_HEADING_WIDTH;
  const columnCount = Math.max(
    MIN_COLUMN_COUNT,
    Math.round(availableWidth / aspectRatio / TILE_HEIGHT),
  );
  const signature = JSON.stringify([
    props.selection.scope,
    props.orderUrl,
    props.rows,
    columnCount,
  ]);
  if (signature !== root.drawnSignature) {
    root.drawnSignature = signature;
    const { scrollTop } = root.body;
    root.style.setProperty("--column-count", columnCount);
    removeTiles(root);
    let stop = 0;
    for (const row of props.rows) {
      appendClusterRow(root, row, order.subarray(stop, (stop += row.size)), columnCount);
    }
    root.body.scrollTop = scrollTop;
  }
  updateNames(root);
  updateTiles(root);
  root.dataset.draws = Number(root.dataset.draws ?? 0) + 1; // Tests and benchmarks wait on this.
}

export default function renderContactSheet(component) {
  const root = getGalleryRoot(component, "cl-sheet", (root) => {
    for (const textContent of ["Cluster", "Most typical", "Least typical"]) {
      appendElement(root.header, "span", { textContent });
    }
    root.header.title =
      "A sample is typical if it is near its cluster's centroid in feature space.";
    new ResizeObserver(() => updateContactSheet(root)).observe(root);
  });
  if (root.scope !== root.props.selection.scope) {
    Object.assign(root, { panels: undefined, editedNames: new Map() });
  }
  root.scope = root.props.selection.scope;
  connectSelection(root, root.props.selection, () => root.panels && updateTiles(root));
  updateContactSheet(root);
}
