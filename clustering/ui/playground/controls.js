// The widgets. Each builder appends native inputs to `label`, calls `onChange(id)` on input, and
// returns a function that shows the option at an index.

const PLAYBACK_INTERVAL_MS = 450;

function buildSwitch(label, { options }, onChange) {
  const input = appendElement(label, "input", { type: "checkbox", role: "switch" });
  const output = appendElement(label, "b", { ariaHidden: true });
  input.oninput = () => onChange(options[Number(input.checked)].id);
  // The arrow keys work as they do on the other demos' sliders.
  input.onkeydown = ({ key }) => {
    if (key === "ArrowLeft" || key === "ArrowRight")
      onChange(options[Number(key === "ArrowRight")].id);
  };
  return (index) => {
    input.checked = index === 1;
    output.textContent = options[index].label;
  };
}

function buildSlider(label, { options }, onChange) {
  const input = appendElement(label, "input", { type: "range", min: 0, max: options.length - 1 });
  const output = appendElement(label, "b", { ariaHidden: true });
  input.oninput = () => onChange(options[input.valueAsNumber].id);
  return (index) => {
    input.value = index;
    input.ariaValueText = output.textContent = options[index].label;
  };
}

function buildScrubber(label, control, onChange) {
  let timer = null;
  const stopPlayback = () => {
    clearTimeout(timer);
    timer = null;
    button.textContent = "Play";
  };
  const playFrom = (index) => {
    onChange(control.options[index].id);
    if (index + 1 === control.options.length) return stopPlayback();
    timer = setTimeout(() => label.isConnected && playFrom(index + 1), PLAYBACK_INTERVAL_MS);
    button.textContent = "Stop";
  };
  const showOption = buildSlider(label, control, (id) => {
    stopPlayback();
    onChange(id);
  });
  const button = appendElement(label.parentElement, "button", { textContent: "Play" });
  button.onclick = () => (timer === null ? playFrom(0) : stopPlayback());
  return showOption;
}

function buildMenu(label, { options }, onChange) {
  const select = appendElement(label, "select");
  select.append(...options.map((option) => new Option(option.label, option.id)));
  select.oninput = () => onChange(select.value);
  return (index) => (select.selectedIndex = index);
}

const WIDGETS = {
  switch: buildSwitch,
  slider: buildSlider,
  scrubber: buildScrubber,
  menu: buildMenu,
};

// Appends the widgets of `controls`, and returns a function that makes them show a state.
function buildControls(parent, controls, setOption) {
  const updaters = controls
    .filter((control) => control.widget in WIDGETS)
    .map((control) => {
      const label = appendElement(parent, "label", { className: `cl-pg-${control.widget}` });
      appendElement(label, "span", { textContent: control.label });
      const showOption = WIDGETS[control.widget](label, control, (id) =>
        setOption(control.name, id),
      );
      return (state) =>
        showOption(control.options.findIndex(({ id }) => id === state[control.name]));
    });
  return (state) => updaters.forEach((update) => update(state));
}
