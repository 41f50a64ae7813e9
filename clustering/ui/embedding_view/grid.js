// The grid of the selected samples. `root.props` is the `props` dict of `render_selection_grid`.

const GRID_BATCH_SIZE = 60; // Tiles that are added whenever the user scrolls near the end.

// Without a lasso or another query, the grid shows what is checked in the contact sheet.
function getGridIds({ listedIds, checkedIds }) {
  return listedIds.length > 0 ? listedIds : checkedIds;
}

function appendTileBatch(root, batchSize = GRID_BATCH_SIZE) {
  const start = root.body.childElementCount;
  for (const sampleId of root.gridIds.slice(start, start + batchSize)) {
    appendTile(root, root.body, sampleId);
  }
  updateTiles(root);
}

function invertCheckedSamples(root) {
  const previousIds = new Set(root.selection.checkedIds);
  const checkedIds = root.selection.listedIds.filter((sampleId) => !previousIds.has(sampleId));
  changeSelection(root, { checkedIds });
}

function updateGridHeader(root) {
  const { listedIds, checkedIds, title } = root.selection;
  const formatCount = (sampleIds) => sampleIds.length.toLocaleString("en-US");
  const appendButton = (textContent, onclick) =>
    appendElement(root.header, "button", { textContent, onclick });

  root.header.replaceChildren();
  if (root.gridIds.length === 0) return;
  const text =
    checkedIds.length > 0
      ? `${formatCount(checkedIds)} selected`
      : `${formatCount(listedIds)} ${title}`;
  appendElement(root.header, "h4", { textContent: text, title: text });
  if (checkedIds.length > 0 && listedIds.length > 0) {
    appendButton("Invert", () => invertCheckedSamples(root));
    appendButton("Deselect", () => changeSelection(root, { checkedIds: [] }));
  } else {
    appendButton("Clear", () => listSamples(root, []));
  }
}

function updateGrid(root) {
  if (!root.panels) return;
  const gridIds = getGridIds(root.selection);
  if (gridIds !== root.gridIds) {
    // After Python has removed some samples from the list, the grid stays where it was.
    const isShortened = root.selection.eventNumber === 0 && root.gridTitle === root.selection.title;
    const scrollTop = isShortened ? root.body.scrollTop : 0;
    const tileCount = Math.max(GRID_BATCH_SIZE, isShortened ? root.body.childElementCount : 0);
    Object.assign(root, { gridIds, gridTitle: root.selection.title });
    removeTiles(root);
    appendTileBatch(root, tileCount);
    root.body.scrollTop = scrollTop;
  }
  updateTiles(root);
  updateGridHeader(root);
  root.body.dataset.hint = root.props.hint;
  // Until the server has this selection, its controls would act on the previous one.
  const isPending = root.selection.eventNumber > root.props.selection.eventNumber;
  root.toggleAttribute("data-pending", isPending);
}

export default function renderGrid(component) {
  const root = getGalleryRoot(component, "cl-grid", (root) => {
    root.body.onscroll = ({ target: { scrollTop, clientHeight, scrollHeight } }) => {
      if (scrollTop + 2 * clientHeight > scrollHeight) appendTileBatch(root);
    };
  });
  if (root.scope !== root.props.selection.scope) root.panels = undefined;
  root.scope = root.props.selection.scope;
  connectSelection(root, root.props.selection, updateGrid);
  loadGalleryPanels(root).then((isCurrent) => isCurrent && updateGrid(root));
}
