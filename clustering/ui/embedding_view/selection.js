// The browser's copy of the selection in selection.py. The components of a view share it, so that
// each shows another's change without waiting for the server.

const selections = (window.clusterlabSelections ??= new Map());

// Sets `root.selection`, and calls `onChange(root)` whenever a component or Python changes it.
async function connectSelection(root, props, onChange) {
  if (!selections.has(props.scope)) {
    selections.set(props.scope, { listedIds: [], checkedIds: [], listeners: new Map() });
  }
  const selection = (root.selection = selections.get(props.scope));
  selection.listeners.set(root, onChange);
  if (selection.revision === props.revision) return;

  const { revision, checkedIds, title, clusterId, eventNumber } = props;
  Object.assign(selection, { revision, eventNumber });
  const listedIds = Array.from((await fetchArray(props.listedIdsUrl)) ?? []);
  if (selection.revision === revision)
    assignSelection(selection, { listedIds, checkedIds, title, clusterId });
}

function assignSelection(selection, changes) {
  Object.assign(selection, changes);
  for (const [root, onChange] of selection.listeners) {
    if (root.isConnected && root.selection === selection) onChange(root);
    else selection.listeners.delete(root);
  }
}

// Each event has the whole selection, because Streamlit may drop all but the last of a series.
function reportSelection(root, otherFields = {}) {
  const { listeners, ...fields } = root.selection;
  root.emitEvent({ ...fields, ...otherFields });
}

function changeSelection(root, changes) {
  assignSelection(root.selection, { ...changes, eventNumber: root.selection.eventNumber + 1 });
  requestAnimationFrame(() => setTimeout(() => reportSelection(root))); // After the next paint.
}

function listSamples(root, listedIds, title = "", clusterId = null) {
  changeSelection(root, { listedIds, checkedIds: [], title, clusterId });
}

function getSelectedIds({ listedIds, checkedIds }) {
  return checkedIds.length > 0 ? checkedIds : listedIds;
}

// Resolves to the `source` props of a `ViewPanel`, with the arrays that are needed to draw it.
async function loadPanel(source) {
  const { sampleIdsUrl, clusterLabelsUrl, colorIndicesUrl, isLabeledUrl } = source;
  const [sampleIds, clusterLabels, colorIndices, isLabeled] = await Promise.all(
    [sampleIdsUrl, clusterLabelsUrl, colorIndicesUrl, isLabeledUrl].map((url) => fetchArray(url)),
  );
  const isComplete = Boolean(sampleIds && clusterLabels && colorIndices);
  return { ...source, sampleIds, clusterLabels, colorIndices, isLabeled, isComplete };
}
