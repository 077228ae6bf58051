import { api, get } from "../lib/api.js";
import { button, card, empty, every, field, h, options, patch } from "../lib/dom.js";
import { cameraName, managesAlerts, may, on, siteName, snoozesInForce, state } from "../lib/state.js";
import { counted, cueName, duration, when } from "../lib/words.js";
import { tag } from "../parts/badges.js";
import { openDialog } from "../parts/dialog.js";
import { incidentLink } from "../parts/incident-row.js";
import { openSnooze, snoozeRow } from "../parts/snooze.js";

const KINDS = { email: "Email", webhook: "Webhook", apprise: "Chat" };
const STATES = {
  pending: ["Sending", "medium"],
  sent: ["Sent", "low"],
  dismissed: ["Dismissed", "unknown"],
};
const LISTED = 30;
const EXAMPLE = `alerts:
  smtp: {host: mail.example.org, sender: cuewatch@example.org}
  targets:
    guards: {email: desk@example.org}`;

const problemLines = (problems) => problems.map((text) => h("p.problem", text));

function routeRow({ to, sites, cameras, tags, kinds, active, only_when_armed, cooldown_s, escalate, problems }) {
  const listed = (word, names) => names.length > 0 && `${word} ${names.join(", ")}`;
  const what = [
    kinds.map(cueName).join(", ") || "Everything",
    listed("at", sites.map(siteName)),
    listed("on", cameras.map(cameraName)),
    listed("tagged", tags),
    listed("during", active),
    only_when_armed && "while armed",
  ];
  const steps = escalate.map((step) => ` Unacknowledged for ${duration(step.after_s * 1000)}: ${step.to.join(", ")}.`);
  const cooldown = cooldown_s ? `Cool-down of ${duration(cooldown_s * 1000)}.` : "No cool-down.";
  return h(
    "div.item",
    h(
      "div.grow",
      h("strong", `${what.filter(Boolean).join(" ")} → ${to.join(", ")}`),
      h("p.soft", cooldown, steps),
      problemLines(problems),
    ),
  );
}

const stateTag = ({ state, error }) => (state === "pending" && error ? tag("Retrying", "high") : tag(...STATES[state]));

function deliveryRow({ id, title, target, attempts, error, created_at, site, incident_id }, ...actions) {
  return h(
    "div.item",
    { "data-alert": id },
    h(
      "div.grow",
      incident_id ? h("a", { href: incidentLink(incident_id) }, title) : title,
      h("p.soft", `${when(created_at, site)} · to ${target}`, attempts > 1 && ` · ${counted(attempts, "attempt")}`),
      h("p.problem", error),
    ),
    actions,
  );
}

function adminCards(signal) {
  const [targets, routes, deliveries] = [h("div.list"), h("div.list"), h("div.list")];
  const givenUp = h("div.list");
  const givenUpCard = card("Given up", null, givenUp);
  givenUpCard.hidden = true;
  const trials = new Map();
  let known = [];

  async function test(name) {
    trials.set(name, h("p.soft", "Sending…"));
    drawTargets();
    const outcome = await api("POST", `/v1/alerts/targets/${name}/test`).catch((error) => ({ error: error.message }));
    trials.set(
      name,
      outcome.delivered
        ? h("p.success", "The test was accepted.")
        : h("p.problem", `The test failed: ${outcome.error}`),
    );
    drawTargets();
  }

  const act = (path, body) => api("POST", `/v1/alerts/${path}`, body).then(load);

  function retry({ id, target }) {
    if (known.some(({ name }) => name === target)) return act(`${id}/retry`);
    const to = h("select", options(known.map(({ name }) => [name, name])));
    const content = [h("p.soft", `${target} is no longer a target.`), field("Send all of its alerts to", to)];
    openDialog("Retry", content, "Send", () => act(`targets/${target}/retry`, { to: to.value }));
  }

  function drawGivenUp({ items, next_cursor }) {
    const row = (alert) =>
      deliveryRow(
        alert,
        known.length > 0 && button("Retry", () => retry(alert)),
        button("Dismiss", () => act(`${alert.id}/dismiss`)),
      );
    givenUpCard.hidden = items.length === 0;
    patch(givenUp, items.map(row), next_cursor && h("p.soft", `These are the newest ${LISTED}.`));
  }

  function drawTargets() {
    const row = ({ name, kind, destination, failing, given_up, problems }) =>
      h(
        "div.item",
        h(
          "div.grow",
          h(
            "div.row",
            h("strong", name),
            failing > 0 && tag(`${failing} not delivered`, "high"),
            given_up > 0 && tag(`${given_up} given up`, "high"),
          ),
          h("p.soft", `${KINDS[kind]} · ${destination}`),
          problemLines(problems),
          trials.get(name)?.cloneNode(true),
        ),
        given_up > 0 && button("Retry all", () => act(`targets/${name}/retry`)),
        button("Send a test", () => test(name)),
      );
    const none = empty(
      "No one is alerted",
      "Incidents show only in this console until the settings file names a target:",
      h("pre", EXAMPLE),
    );
    patch(targets, known.length ? known.map(row) : none);
  }

  async function load() {
    const pages = await Promise.all([
      get("/v1/alerts/targets"),
      get("/v1/alerts/routes"),
      get("/v1/alerts", { limit: LISTED, state: Object.keys(STATES) }),
      get("/v1/alerts", { limit: LISTED, state: "failed" }),
    ]);
    const [, inForce, recent] = pages.map((page) => page.items);
    known = pages[0].items;
    drawTargets();
    drawGivenUp(pages[3]);
    patch(
      routes,
      inForce.length ? inForce.map(routeRow) : h("p.soft", "Routes choose which alerts go to which targets."),
    );
    const rows = recent.map((alert) => deliveryRow(alert, stateTag(alert)));
    patch(deliveries, rows.length ? rows : h("p.soft", "No alert has been sent yet."));
  }

  // The next round mends a failed one.
  every(3000, () => load().catch(() => {}), signal);
  return [
    [card("Targets", null, targets), card("Routes", null, routes)],
    h("div.stack", givenUpCard, card("Recent alerts", null, deliveries)),
  ];
}

export function alertsPage(signal) {
  const snoozes = h("div.notices");
  const draw = () => {
    const rows = snoozesInForce().map(snoozeRow);
    patch(snoozes, rows.length ? rows : h("p.soft", "Nothing is snoozed."));
  };
  every(1000, draw, signal);
  on("lists", draw, signal);
  const add = may("operator") && state.cameras.size > 0 && button("Snooze", () => openSnooze());
  const [settings, deliveries] = managesAlerts() ? adminCards(signal) : [];
  return [
    h("div.row.heading", h("h1", "Alerts")),
    h("div.columns.even", h("div.stack", card("Snoozes", add, snoozes), settings), deliveries),
  ];
}
