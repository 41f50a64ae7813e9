// Discard the second click of a double click on a button of components/action_buttons.py, even if
// the first click has replaced that button with another element.
{
  let isActionClicked = false;
  const filterClick = (event) => {
    if (event.detail <= 1) {
      isActionClicked = event.target.closest('[class*="st-key-action-"]') !== null;
    } else if (isActionClicked) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  window.addEventListener("click", filterClick, { capture: true });
}
