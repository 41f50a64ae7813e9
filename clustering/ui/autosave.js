// Streamlit sends a text area's content only on blur or Ctrl+Enter, so a reload would lose it.
// Send it after each pause in typing.
{
  const AUTOSAVE_DELAY_MS = 400;
  let editedTextArea = null;
  let timeoutId;

  const commitText = () => {
    const options = { key: "Enter", ctrlKey: true, bubbles: true };
    editedTextArea?.dispatchEvent(new KeyboardEvent("keydown", options));
    editedTextArea = null;
  };
  window.addEventListener("input", ({ target }) => {
    // In a form, Ctrl+Enter would submit.
    if (!target.matches('.stTextArea textarea:not(.stForm *)')) return;
    editedTextArea = target;
    clearTimeout(timeoutId);
    timeoutId = setTimeout(commitText, AUTOSAVE_DELAY_MS);
  });
  // Streamlit sends asynchronously, which is too late here, so the browser asks for confirmation.
  window.addEventListener("beforeunload", (event) => {
    if (editedTextArea) event.preventDefault();
  });
}
