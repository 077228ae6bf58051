import { h, patch } from "../lib/dom.js";
import { cameraName, riskOf, siteName, snoozesOn, state } from "../lib/state.js";
import { counted, cueName } from "../lib/words.js";
import { riskBadge, tag } from "./badges.js";
import { isAlarming, livePicture } from "./picture.js";

const TOLD = { unknown: "No news", degraded: "Analysis is behind" };

function whatIsSeen({ status, risk, cues }) {
  if (risk === null) return TOLD[status] ?? "Not being watched";
  const dangers = cues.filter(isAlarming).map((cue) => cueName(cue.name));
  const count = (name) => cues.find((cue) => cue.name === name)?.sightings.length ?? 0;
  const people = count("person") && (count("person") === 1 ? "1 person" : `${count("person")} people`);
  const vehicles = count("vehicle") && counted(count("vehicle"), "vehicle");
  return [...dangers, people, vehicles].filter(Boolean).join(", ") || "No one seen";
}

/** One camera on the wall. Call `remove` when it leaves. */
export function tile(id) {
  const leaving = new AbortController();
  const picture = livePicture(id, leaving.signal);
  const [tags, name, detail, badge] = [h("div.tags"), h("h2"), h("p.soft"), h("div")];
  const element = h(
    "a.tile",
    { href: `#/cameras/${id}` },
    picture.frame,
    tags,
    h("div.row", h("div.grow", name, detail), badge),
  );

  function update(showSite, hasIncident) {
    const { site } = state.cameras.get(id);
    const risk = riskOf(id);
    element.dataset.level = risk.level;
    picture.update();
    patch(name, cameraName(id));
    patch(detail, showSite && `${siteName(site)} · `, whatIsSeen(risk));
    patch(badge, riskBadge(risk.risk, risk.trend));
    patch(
      tags,
      hasIncident && tag("New incident", "high"),
      risk.status === "degraded" && tag("Degraded", "medium"),
      snoozesOn(site, id).length > 0 && tag("Snoozed"),
    );
  }

  function remove() {
    leaving.abort();
    element.remove();
  }

  return { element, update, remove };
}
