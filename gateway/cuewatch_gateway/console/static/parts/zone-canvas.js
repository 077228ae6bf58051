// Draws and reshapes polygons on a picture. Corners are [x, y] fractions of it.
import { fill, h, percent } from "../lib/dom.js";
import { zoneShapes } from "./picture.js";

const NUDGES = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NUDGE = 0.005;
const SNAP_TO_EDGE = 0.015;
const within = (value) => Math.round(Math.min(Math.max(value, 0), 1) * 1000) / 1000;
// People walk in at the picture's edge, and a zone that stops a pixel short of it misses their feet.
const snapped = (value) => (value < SNAP_TO_EDGE ? 0 : value > 1 - SNAP_TO_EDGE ? 1 : within(value));

/** `editor` has `zones`, `chosen`, `drawing`, and the callbacks `reshaped`, `choose` and `finish`. */
export function zoneCanvas(editor) {
  const element = h("div.layer.canvas");
  let dragged = null;

  function pointOf(event) {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [snapped((event.clientX - left) / width), snapped((event.clientY - top) / height)];
  }

  function reshape(index, count, ...corners) {
    editor.chosen.polygon.splice(index, count, ...corners);
    editor.reshaped();
    draw();
    element.querySelectorAll(".corner")[index]?.focus({ preventScroll: true });
  }

  function drag(event, index) {
    event.stopPropagation();
    event.preventDefault();
    dragged = index;
    element.setPointerCapture(event.pointerId);
  }

  const at = ([x, y]) => ({ left: percent(x), top: percent(y) });

  function corner(point, index, polygon) {
    const closes = editor.drawing && index === 0 && polygon.length >= 3;
    return h(`button.corner${closes ? ".closes" : ""}`, {
      type: "button",
      style: at(point),
      "aria-label": `Corner ${index + 1}`,
      onpointerdown(event) {
        if (closes) {
          event.stopPropagation();
          return editor.finish();
        }
        drag(event, index);
        event.target.focus({ preventScroll: true });
      },
      onkeydown(event) {
        const nudge = NUDGES[event.key];
        if (nudge)
          reshape(
            index,
            1,
            point.map((value, axis) => within(value + nudge[axis] * NUDGE)),
          );
        else if (["Delete", "Backspace"].includes(event.key) && (editor.drawing || polygon.length > 3))
          reshape(index, 1);
        else if (event.key === "Enter" && editor.drawing) editor.finish();
        else return;
        event.preventDefault();
      },
    });
  }

  function midpoint(point, index, polygon) {
    const middle = point.map((value, axis) => within((value + polygon[(index + 1) % polygon.length][axis]) / 2));
    const onpointerdown = (event) => {
      drag(event, index + 1);
      reshape(index + 1, 0, middle);
    };
    return h("div.midpoint", { style: at(middle), onpointerdown });
  }

  function draw() {
    const polygon = editor.chosen?.polygon ?? [];
    element.classList.toggle("drawing", editor.drawing);
    fill(
      element,
      zoneShapes(editor.zones, editor.chosen),
      !editor.drawing && polygon.map(midpoint),
      polygon.map(corner),
    );
  }

  element.onpointerdown = (event) => {
    if (event.button !== 0) return;
    event.preventDefault();
    if (editor.drawing) reshape(editor.chosen.polygon.length, 0, pointOf(event));
    else editor.choose(editor.zones[[...element.querySelectorAll("polygon")].indexOf(event.target)] ?? null);
  };
  element.onpointermove = (event) => dragged !== null && reshape(dragged, 1, pointOf(event));
  element.onpointerup = element.onpointercancel = () => (dragged = null);
  return { element, draw };
}
