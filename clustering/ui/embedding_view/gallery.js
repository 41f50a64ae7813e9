// What the selection grid and the contact sheet share: scrollable tiles, which load their images
// when they come into view. A click checks a tile, and its button or a double click opens it.

const TILE_PRELOAD_MARGIN = "60px";

// Returns the component's root element, which is created and passed to `initialize` only once.
function getGalleryRoot({ data: props, parentElement, setTriggerValue }, className, initialize) {
  let root = parentElement.querySelector(`.${className}`);
  if (!root) {
    root = appendElement(parentElement, "div", { className: `cl-tiles ${className}` });
    root.header = appendElement(root, "header");
    root.body = appendElement(root, "div", { className: "cl-tiles-body" });
    root.tileObserver = new IntersectionObserver(
      (entries) => entries.forEach((entry) => entry.isIntersecting && fillTile(root, entry.target)),
      { root: root.body, rootMargin: TILE_PRELOAD_MARGIN },
    );
    initialize(root);
  }
  root.props = props;
  root.style.height = `${props.height}px`;
  root.emitEvent = (payload) => setTriggerValue("action", payload);
  return root;
}

// Sets `root.panels`. Returns false if a later rerun has replaced the props during the fetch.
async function loadGalleryPanels(root) {
  const { props } = root;
  const panels = await Promise.all(props.panels.map(loadPanel));
  if (root.props !== props || panels.some((panel) => !panel.isComplete)) return false;
  root.panels = panels;
  return true;
}

// Returns the first panel that has the sample, and the sample's index in it.
function locateSample(root, sampleId) {
  for (const panel of root.panels) {
    const index =
      panel.sampleIds[sampleId] === sampleId ? sampleId : panel.sampleIds.indexOf(sampleId);
    if (index >= 0) return { panel, index };
  }
}

function toggleSample(root, sampleId) {
  const checkedIds = new Set(root.selection.checkedIds);
  if (!checkedIds.delete(sampleId)) checkedIds.add(sampleId);
  changeSelection(root, { checkedIds: [...checkedIds] });
}

function appendTile(root, parent, sampleId) {
  const tile = appendElement(parent, "div", { className: "cl-tile", sampleId });
  const openSample = () => reportSelection(root, { openedId: sampleId });
  tile.dataset.sampleId = sampleId;
  tile.checkbox = appendElement(tile, "button", {
    role: "checkbox",
    onclick: () => toggleSample(root, sampleId),
    ondblclick: openSample,
    onpointerenter(event) {
      const { panel, index } = locateSample(root, sampleId);
      showTooltip(root, panel, index, event);
    },
    onpointerleave: () => hideTooltip(root),
  });
  const openButton = { className: "cl-open", textContent: "⤢", title: "Open", ariaLabel: "Open" };
  appendElement(tile, "button", { ...openButton, onclick: openSample });
  root.tileObserver.observe(tile);
}

async function fillTile(root, tile) {
  root.tileObserver.unobserve(tile);
  const { panel, index } = locateSample(root, tile.sampleId);
  const [image, lines] = await Promise.all([
    loadThumbnail(panel, index),
    describeSample(panel, index),
  ]);
  tile.checkbox.ariaLabel = lines.join("\n");
  tile.checkbox.replaceChildren();
  if (image) appendThumbnail(tile.checkbox, image);
  else tile.checkbox.textContent = lines[0]?.replace("sample ", "#");
  root.dataset.filledCount = Number(root.dataset.filledCount ?? 0) + 1; // Benchmarks wait on this.
}

function removeTiles(root) {
  hideTooltip(root);
  root.tileObserver.disconnect();
  root.body.replaceChildren();
}

// Shows each tile's cluster color, and whether it is checked or has the user's label.
function updateTiles(root) {
  const checkedIds = new Set(root.selection.checkedIds);
  for (const tile of root.body.querySelectorAll(".cl-tile")) {
    const { panel, index } = locateSample(root, tile.sampleId);
    tile.checkbox.ariaChecked = checkedIds.has(tile.sampleId);
    tile.style.setProperty("--cluster-color", root.props.palette[panel.colorIndices?.[index]]);
    tile.classList.toggle("cl-labeled", Boolean(panel.isLabeled?.[index]));
  }
}
