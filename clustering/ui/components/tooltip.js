// The chart's tooltip: the hovered sample's image, name, cluster and class. See chart.js.

const TOOLTIP_IMAGE_SIZE = 128; // In CSS pixels, along the longer edge.
const TOOLTIP_POINTER_OFFSET = 14;

// Positions the tooltip beside the pointer, toward the center of the chart.
function positionTooltip(tooltip, chartBounds, { clientX, clientY }) {
  const computeOffset = (pointer, chartSize, tooltipSize) => {
    const offset =
      pointer > chartSize / 2
        ? pointer - tooltipSize - TOOLTIP_POINTER_OFFSET
        : pointer + TOOLTIP_POINTER_OFFSET;
    return Math.max(0, Math.min(offset, chartSize - tooltipSize)); // The chart's edges clip it.
  };
  const { left, top, width, height } = chartBounds;
  tooltip.style.left = `${computeOffset(clientX - left, width, tooltip.offsetWidth)}px`;
  tooltip.style.top = `${computeOffset(clientY - top, height, tooltip.offsetHeight)}px`;
}

async function showTooltip(root, source, sampleIndex, pointerEvent) {
  root.hoveredIndex = sampleIndex;
  if (!source || sampleIndex === undefined) return;
  const [image, lines] = await Promise.all([
    loadThumbnail(source, sampleIndex),
    describeSample(source, sampleIndex),
  ]);
  if (root.hoveredIndex !== sampleIndex) return; // The pointer moved during the fetch.

  root.tooltip?.remove();
  root.tooltip = appendElement(root, "div", { className: "cl-tooltip" });
  if (image) {
    const [width, height] = fitThumbnail(source, TOOLTIP_IMAGE_SIZE);
    const { style } = appendThumbnail(root.tooltip, image);
    Object.assign(style, { width: `${width}px`, height: `${height}px` });
  }
  root.tooltip.append(lines.join("\n"));
  positionTooltip(root.tooltip, root.getBoundingClientRect(), pointerEvent);
}

function hideTooltip(root) {
  root.hoveredIndex = undefined;
  root.tooltip?.remove();
}
