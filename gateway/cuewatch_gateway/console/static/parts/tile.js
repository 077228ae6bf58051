import { h, patch } from "../lib/dom.js";
import { cameraName, riskOf, siteName, snoozesOn, state } from "../lib/state.js";
import { capital, counted, cueName, dangerOf } from "../lib/words.js";
import { riskBadge, tag } from "./badges.js";
import { isAlarming, livePicture } from "./picture.js";

const TOLD = { unknown: "No news", degraded: "Not fully watched" };
const NAMED_INCIDENTS = 2;

const faultTags = ({ status, faults, fault_reasons }) =>
  status === "degraded" && !faults.length
    ? tag("Degraded", "medium")
    : faults.map((name, index) => tag(capital(name.replaceAll("_", " ")), "medium", fault_reasons[index]));

function incidentTags(incidents) {
  const dangers = [...new Set(incidents.map(dangerOf))];
  const others = dangers.slice(NAMED_INCIDENTS);
  return [
    dangers.slice(0, NAMED_INCIDENTS).map((danger) => tag(danger, "high", `New incident: ${danger}`)),
    others.length > 0 && tag(`${others.length} more`, "high", others.join(", ")),
  ];
}

function whatIsSeen({ status, risk, cues, fault_reasons }) {
  if (risk === null) return fault_reasons[0] ?? TOLD[status] ?? "Not being watched";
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

  function update(showSite, incidents) {
    const { site } = state.cameras.get(id);
    const risk = riskOf(id);
    element.dataset.level = risk.level;
    picture.update();
    patch(name, cameraName(id));
    patch(detail, showSite && `${siteName(site)} · `, whatIsSeen(risk));
    patch(badge, riskBadge(risk.risk, risk.trend));
    patch(tags, incidentTags(incidents), faultTags(risk), snoozesOn(site, id).length > 0 && tag("Snoozed"));
  }

  function remove() {
    leaving.abort();
    element.remove();
  }

  return { element, update, remove };
}
