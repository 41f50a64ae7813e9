// Helpers that the chart component and the Playground share.

function appendElement(parent, tagName, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tagName), properties));
}

// Returns the factor by which ui/presentation.css enlarges text.
function getTextScale(element) {
  return Number(getComputedStyle(element).getPropertyValue("--cl-scale")) || 1;
}

// Loads plotly.js once per browser tab.
function loadPlotly(url) {
  window.clusterlabPlotly ??= new Promise((resolve, reject) => {
    const onload = () => resolve(window.Plotly);
    appendElement(document.head, "script", { src: url, onload, onerror: reject });
  });
  return window.clusterlabPlotly;
}
