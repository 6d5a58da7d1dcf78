// Requests to the command. Aborting one closes its connection, and the command then stops working on it.

const INTERRUPTED = 503; // it was answered in a pause of work that was aborted

// `read` is "json", "arrayBuffer" or "blob".
export async function request(route, query, read, signal) {
  let response;
  try {
    do response = await fetch(`${route}?${new URLSearchParams(query)}`, { signal });
    while (response.status === INTERRUPTED);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("the command does not answer; it may have ended, or its tunnel closed");
  }
  if (!response.ok) throw new Error((await response.text()) || response.statusText);
  return response[read]();
}

// Work of which only the newest is wanted.
export class Latest {
  cancel() {
    if (this.controller) this.controller.abort();
  }

  // Gives the signal for new work, and aborts the work before it.
  renew() {
    this.cancel();
    this.controller = new AbortController();
    return this.controller.signal;
  }
}
