// Faults that lose nothing yet, and that no one would otherwise notice.
import { get } from "../lib/api.js";
import { every, h, patch } from "../lib/dom.js";
import { managesAlerts, on, state } from "../lib/state.js";

export function notices() {
  const element = h("div.notices");

  async function check() {
    if (state.connection !== "live") return;
    const storage = await get("/v1/storage");
    const targets = managesAlerts() ? (await get("/v1/alerts/targets")).items : [];
    const failing = targets.filter((target) => target.failing).map((target) => target.name);
    patch(
      element,
      storage.full && h("p.notice", "Evidence storage is full, so pictures and clips are deleted early."),
      failing.length > 0 &&
        h("p.notice", `Alerts are not reaching ${failing.join(", ")}. `, h("a", { href: "#/alerts" }, "See why")),
    );
  }

  // A lost connection has its own banner.
  const quietly = () => check().catch(() => {});
  on("loaded", quietly);
  every(30_000, quietly);
  return element;
}
