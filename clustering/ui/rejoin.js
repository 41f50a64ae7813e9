// Reload when the join code is no longer valid, so that the server responds with the login form.
{
  const POLL_INTERVAL_MS = 1000;
  const FORBIDDEN_STATUS = 403;

  const reloadIfSignedOut = async () => {
    const response = await fetch("_stcore/host-config", { cache: "no-store" }).catch(() => null);
    if (response?.status === FORBIDDEN_STATUS) location.reload();
  };
  // A restart changes the join code and closes the WebSocket.
  setInterval(() => {
    if (!document.querySelector('[data-test-connection-state="CONNECTED"]')) reloadIfSignedOut();
  }, POLL_INTERVAL_MS);
  // Signing out in another tab leaves the WebSocket open. login.html posts to this channel.
  window.loginChannel = new BroadcastChannel("clusterlab-login");
  window.loginChannel.onmessage = reloadIfSignedOut;
}
