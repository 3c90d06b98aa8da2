// Talking to `ponder serve`. Paths are relative, so the page works behind a proxy's prefix too.

class ServerError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

class Client {
  // It is kept for as long as the page is open, and stored nowhere.
  key = "";

  async #fetch(path, options = {}) {
    const headers = { "Content-Type": "application/json" };
    if (this.key) headers.Authorization = `Bearer ${this.key}`;
    const response = await fetch(path, { ...options, headers, redirect: "error" }).catch(() => {
      throw new ServerError("The server cannot be reached. Is ponder serve still running?");
    });
    if (response.ok) return response;
    const body = await response.json().catch(() => null);
    const message = body?.error?.message ?? `The server answered with status ${response.status}.`;
    throw new ServerError(message, response.status);
  }

  async info() {
    return (await this.#fetch("api/info")).json();
  }

  // Runs "solve" or "ask", gives each event to `onEvent`, and returns the result. Aborting `signal`
  // closes the connection, which stops the search.
  async search(kind, request, signal, onEvent) {
    const body = JSON.stringify({ ...request, stream: true });
    const response = await this.#fetch(`api/${kind}`, { method: "POST", body, signal });
    for await (const line of linesOf(response)) {
      if (!line.startsWith("data:")) continue;
      const event = JSON.parse(line.slice("data:".length));
      if (event.type === "result") return event.result;
      if (event.type === "error") throw new ServerError(event.error.message);
      onEvent(event);
    }
    throw new ServerError("The connection broke before the search was over.");
  }
}

// The whole lines of a response, until it ends or breaks off.
async function* linesOf(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    yield* lines;
  }
}
