// A state maps each control's name to the id of its option. The URL holds the current state, and
// the pinned one under PIN_PREFIX.

const PIN_PREFIX = "pin.";
// Strokes are separated by hyphens. A point is two base-36 digits: its column and its row.
const DRAWING_PREFIX = "strokes";
const DRAWING_PATTERN = /^strokes(-([0-9a-r]{2})+)*$/;
const MAX_QUOTED_LENGTH = 30;

function isValidId(control, id) {
  if (control.widget === "drawing" && DRAWING_PATTERN.test(id)) return true;
  return control.options.some((option) => option.id === id);
}

function getOptionLabel(control, id) {
  return control.options.find((option) => option.id === id)?.label ?? "drawn";
}

function describeInvalidParam(name, value, validIds) {
  const quoted = value.slice(0, MAX_QUOTED_LENGTH);
  return `The URL parameter “${name}” was ignored: “${quoted}” is not one of ${validIds.join(", ")}.`;
}

// Returns the state in `params`. An invalid value adds to `warnings`, and gives the default.
function readState(bundle, params, prefix = "", warnings = []) {
  const state = {};
  for (const control of bundle.controls) {
    const id = params.get(prefix + control.name) ?? control.defaultId;
    const isValid = isValidId(control, id);
    if (!isValid) {
      const validIds = control.options.map((option) => option.id);
      warnings.push(describeInvalidParam(prefix + control.name, id, validIds));
    }
    state[control.name] = isValid ? id : control.defaultId;
  }
  return state;
}

function readPinnedState(bundle, params, warnings) {
  const isPinned = [...params.keys()].some((name) => name.startsWith(PIN_PREFIX));
  return isPinned ? readState(bundle, params, PIN_PREFIX, warnings) : null;
}

function buildQuery(bundle, state, pinnedState) {
  const pinnedEntries = Object.entries(pinnedState ?? {}).map(([name, id]) => [
    PIN_PREFIX + name,
    id,
  ]);
  return { demo: bundle.name, ...state, ...Object.fromEntries(pinnedEntries) };
}

// Returns the content of a lookup from `Demo.serialize` in `state`.
function getContent({ controlNames, contents }, state) {
  return contents[controlNames.map((name) => state[name]).join()];
}
