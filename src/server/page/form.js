// The forms of the served page: the key, and the task.

const SEARCHES = {
  solve: { field: "problem", prompt: "Type a maths problem, in plain words or LaTeX" },
  ask: { field: "question", prompt: "Ask a question about the server's sources" },
};

function showError(message) {
  fill(byId("error"), message).hidden = !message;
}

class Form {
  #client = new Client();
  #info = null;
  #running = null; // the AbortController of the search under way
  #view;

  constructor(view) {
    this.#view = view;
    const onSubmit = (id, action) =>
      byId(id).addEventListener("submit", (event) => {
        event.preventDefault();
        action();
      });
    onSubmit("key-form", () => this.connect(byId("key").value.trim()));
    onSubmit("task-form", () => this.#running || this.#search());
    byId("run").addEventListener("click", (event) => {
      if (!this.#running) return;
      event.preventDefault();
      this.#running.abort();
    });
    byId("task-form").addEventListener("change", (event) => {
      if (event.target.name === "search") this.#offerMethods();
    });
    byId("task-form").addEventListener("keydown", (event) => {
      if (event.target !== byId("task") || event.isComposing) return;
      if (event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      byId("task-form").requestSubmit();
    });
  }

  get #kind() {
    return byId("task-form").elements.search.value;
  }

  async connect(key) {
    this.#client.key = key;
    showError(null);
    try {
      this.#info = await this.#client.info();
    } catch (error) {
      this.#report(error);
      return;
    }
    const ask = byId("task-form").querySelector("[value=ask]");
    ask.disabled = !this.#info.has_source;
    byId("welcome").hidden = !byId("search").hidden;
    byId("no-source").hidden = !ask.disabled;
    fill(byId("model"), this.#info.model);
    this.#offerMethods();
    byId("key-form").hidden = true;
    byId("task-form").hidden = false;
    byId("task").focus();
  }

  #offerMethods() {
    const { prompt } = SEARCHES[this.#kind];
    withAttributes(byId("task"), { placeholder: prompt, "aria-label": prompt });
    fill(byId("method"), this.#info.methods[this.#kind].map((name) => element("option", name)));
  }

  #report(error) {
    if (error.status !== 401) {
      showError(error.message);
      return;
    }
    showError(this.#client.key && "The server did not accept that key.");
    byId("key-form").hidden = false;
    byId("key").select();
    byId("key").focus();
  }

  #setRunning(controller) {
    this.#running = controller;
    fill(byId("run"), controller ? "Stop" : "Search").classList.toggle("primary", !controller);
  }

  async #search() {
    const { field } = SEARCHES[this.#kind];
    const request = { [field]: byId("task").value, method: byId("method").value };
    this.#setRunning(new AbortController());
    const { signal } = this.#running;
    showError(null);
    try {
      const result = await this.#client.search(this.#kind, request, signal, (event) => {
        if (event.type === "trace") this.#view.start({ ...event.trace, live: true });
        if (event.type === "step") this.#view.update(event.step);
      });
      this.#view.finish(result.trace);
      showError(result.error?.message);
    } catch (error) {
      this.#view.breakOff(signal.aborted ? "cancelled" : "failed");
      if (!signal.aborted) this.#report(error);
    } finally {
      this.#setRunning(null);
    }
  }
}
