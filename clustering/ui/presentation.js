// The button of presentation.py reloads the page with or without `present`. The URL holds the rest.
window.addEventListener("click", ({ target }) => {
  const button = target.closest?.(".cl-present");
  if (!button) return;
  const url = new URL(location);
  if (button.matches(".cl-presenting")) url.searchParams.delete("present");
  else url.searchParams.set("present", 1);
  location.assign(url);
});
