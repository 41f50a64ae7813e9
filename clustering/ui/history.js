// Streamlit pushes a history entry for every URL change, so Back would undo each slider move.
// Replace the entry instead, unless the page, the lesson or the lesson's step changes.
{
  const pushState = history.pushState.bind(history);
  const getStepId = ({ searchParams }) => `${searchParams.get("lesson")} ${searchParams.get("step")}`;

  let urlAtLastAction = null;
  // The server writes the parameters one at a time, but an action may push only one entry.
  let canPushStep = false;
  const recordAction = ({ target }) => {
    urlAtLastAction = location.href;
    const link = target.closest?.("a[href]");
    canPushStep = !link || link.pathname === location.pathname;
  };
  window.addEventListener("click", recordAction, { capture: true });
  window.addEventListener("keydown", recordAction, { capture: true });
  window.addEventListener("popstate", () => (urlAtLastAction = null));

  history.pushState = (state, title, url) => {
    const target = new URL(url, location);
    if (target.pathname !== location.pathname) {
      // Streamlit may have written the new page's query to the previous page's entry.
      if (urlAtLastAction) history.replaceState(history.state, "", urlAtLastAction);
      urlAtLastAction = null;
    } else if (!canPushStep || getStepId(target) === getStepId(new URL(location))) {
      history.replaceState(state, title, url);
      return;
    }
    canPushStep = false;
    document.querySelector('[data-testid="stMain"]')?.scrollTo(0, 0); // Next is at a step's end.
    pushState(state, title, url);
  };
}
