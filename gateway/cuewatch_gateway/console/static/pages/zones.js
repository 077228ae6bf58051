import { api } from "../lib/api.js";
import { button, card, every, field, fill, h, options, toast } from "../lib/dom.js";
import { cameraName, may, state } from "../lib/state.js";
import { livePicture } from "../parts/picture.js";
import { zoneCanvas } from "../parts/zone-canvas.js";
import { noSuchCamera } from "./camera.js";

const RULES = [
  ["restricted", "Restricted: no one may enter"],
  ["loitering", "Loitering: no one may linger"],
  ["ignore", "Ignore: never look here"],
];

function zoneForm(zone, timezone, changed) {
  const bound = (control, read) => {
    control.oninput = () => {
      Object.assign(zone, read(control.value));
      dwell.hidden = zone.rule !== "loitering";
      changed();
    };
    return control;
  };
  const seconds = h("input", { type: "number", min: 1, value: zone.dwell_s });
  const dwell = field(
    "Seconds allowed",
    bound(seconds, (value) => ({ dwell_s: Number(value) })),
  );
  dwell.hidden = zone.rule !== "loitering";
  const hours = h("input", { value: zone.active.join("; "), placeholder: "Always" });
  const periods = (value) => ({
    active: value
      .split(";")
      .map((period) => period.trim())
      .filter(Boolean),
  });
  return [
    field(
      "Name",
      bound(h("input", { value: zone.name, maxlength: 80 }), (name) => ({ name })),
    ),
    field(
      "Rule",
      bound(h("select", options(RULES, zone.rule)), (rule) => ({ rule })),
    ),
    dwell,
    field("Active hours", bound(hours, periods), `Such as “22:00-06:00; sat,sun”, in ${timezone}.`),
  ];
}

export function zonesPage(signal, id) {
  const camera = state.cameras.get(id);
  if (!camera) return noSuchCamera();
  const editor = {
    zones: structuredClone(camera.rules.zones),
    chosen: null,
    drawing: false,
    reshaped: changed,
    choose,
    finish,
  };
  const canvas = zoneCanvas(editor);
  const picture = livePicture(id, signal, canvas.element);
  const [guide, list, form] = [h("div.row.guide"), h("div.list"), h("div.stack")];
  const [problem, yaml] = [h("p.problem", { role: "alert" }), h("pre")];
  const saves = may("operator") && !camera.read_only;
  const page = h("div.stack");

  function changed() {
    page.toggleAttribute("data-unsaved", saves);
    drawSummary();
  }

  function choose(zone) {
    if (editor.drawing && editor.chosen.polygon.length < 3) editor.zones.splice(editor.zones.indexOf(editor.chosen), 1);
    Object.assign(editor, { chosen: zone, drawing: zone?.polygon.length === 0 });
    const deletion = h("div.row", button("Delete zone", discard, ".danger"));
    fill(form, zone && [zoneForm(zone, camera.timezone, () => (changed(), canvas.draw())), deletion]);
    canvas.draw();
    drawSummary();
  }

  function finish() {
    if (editor.chosen.polygon.length >= 3) choose(editor.chosen);
  }

  function add() {
    choose(null);
    const zone = { name: `Zone ${editor.zones.length + 1}`, rule: "restricted", polygon: [], dwell_s: 60, active: [] };
    editor.zones.push(zone);
    choose(zone);
    picture.frame.scrollIntoView({ block: "nearest" });
  }

  function discard() {
    const zone = editor.chosen;
    choose(null);
    editor.zones = editor.zones.filter((other) => other !== zone);
    canvas.draw();
    changed();
  }

  async function save() {
    if (editor.drawing && editor.chosen.polygon.length < 3)
      return fill(problem, "A zone needs at least three corners.");
    try {
      await api("PATCH", `/v1/cameras/${id}`, { zones: editor.zones });
    } catch (error) {
      // The server names a zone by its index, as in "body.zones.0.active".
      const named = (_, index) => `${editor.zones[index].name || "A zone"}, `;
      return fill(problem, error.message.replace(/(?:body\.)?zones\.(\d+)\./g, named));
    }
    page.removeAttribute("data-unsaved");
    location.hash = `#/cameras/${id}`;
    toast("Zones saved.");
  }

  function drawSummary() {
    const { zones, chosen, drawing } = editor;
    const row = (zone) =>
      button(
        [h(`i.swatch.${zone.rule}`), h("span.grow", zone.name), h("span.soft", zone.rule)],
        () => choose(zone === chosen ? null : zone),
        ".zone-row",
        {
          "aria-pressed": `${zone === chosen}`,
        },
      );
    fill(
      list,
      zones.length
        ? zones.map(row)
        : h("p.soft", "No zones yet. Draw one where no one should be, or over something to ignore."),
    );
    const advice = drawing
      ? "Click each corner on the picture, then the first again."
      : chosen
        ? "Drag a corner to move it, or a small dot to add one. Delete removes the selected corner."
        : "A person is in a zone when their feet are, so draw on the ground.";
    fill(
      guide,
      h("p.soft.grow", advice),
      drawing && button("Finish", finish, "", { disabled: chosen.polygon.length < 3 }),
    );
    fill(yaml, `zones:${zones.map((zone) => `\n  - ${JSON.stringify(zone)}`).join("") || " []"}`);
    fill(problem);
  }

  choose(null);
  every(250, picture.update, signal);
  const back = h("a.button", { href: `#/cameras/${id}` }, saves ? "Cancel" : "Back");
  const inFile = h("p.soft", "This camera comes from the settings file. Put this under it there, and restart.");
  return fill(
    page,
    h(
      "div.row.heading",
      h("div.grow", h("h1", `Zones of ${cameraName(id)}`)),
      back,
      saves && button("Save zones", save, ".primary"),
    ),
    problem,
    h(
      "div.columns",
      h("div.stack", h("div.viewer.editing", picture.frame), guide),
      h(
        "div.stack",
        card("Zones", button("Draw a zone", add), list, form),
        camera.read_only && card("To keep them", null, inFile, yaml),
      ),
    ),
  );
}
