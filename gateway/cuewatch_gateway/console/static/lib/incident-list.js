import { get } from "./api.js";
import { newestFirst, on } from "./state.js";

function matches(incident, { camera, kind, verdict, acknowledged }) {
  return (
    (!camera || incident.camera_id === camera) &&
    (!kind || incident.kind === kind) &&
    (!verdict || `${incident.verdict ?? "none"}` === verdict) &&
    (!acknowledged || `${incident.acknowledged_at !== null}` === acknowledged)
  );
}

/** The incidents that match a query, kept live. One that stops matching stays, so a list never shifts under review. */
export class IncidentList {
  items = [];
  /** Null until the first page has come. */
  hasMore = null;
  #known = new Map();
  #query;
  #cursor;
  #changed;
  #loading = null;

  constructor(changed, signal) {
    this.#changed = changed;
    on("incident", (incident) => this.#hear(incident), signal);
    on("loaded", () => this.load(this.#query).catch(() => {}), signal);
  }

  load(query) {
    this.#query = query;
    return this.#fetch(new Map(), null);
  }

  loadMore() {
    return this.hasMore && !this.#loading && this.#fetch(this.#known, this.#cursor);
  }

  async #fetch(known, cursor) {
    const heard = (this.#loading = []);
    try {
      const page = await get("/v1/incidents", { ...this.#query, cursor });
      if (this.#loading !== heard) return;
      for (const incident of page.items) known.set(incident.id, incident);
      [this.#known, this.#cursor, this.hasMore] = [known, page.next_cursor, page.next_cursor !== null];
      heard.forEach((incident) => this.#take(incident));
      this.#publish();
    } finally {
      if (this.#loading === heard) this.#loading = null;
    }
  }

  #hear(incident) {
    this.#loading?.push(incident);
    if (this.hasMore !== null && this.#take(incident)) this.#publish();
  }

  #take(incident) {
    return (this.#known.has(incident.id) || matches(incident, this.#query)) && this.#known.set(incident.id, incident);
  }

  #publish() {
    this.items = [...this.#known.values()].sort(newestFirst);
    this.#changed();
  }
}
