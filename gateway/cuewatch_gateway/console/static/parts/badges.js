import { h, percent } from "../lib/dom.js";
import { capital, levelOf, riskText } from "../lib/words.js";

const TRENDS = { rising: "↑", falling: "↓" };

export function riskBadge(risk, trend) {
  if (risk === null) return h("span.risk.unknown", "Unknown");
  const level = levelOf(risk);
  const arrow = TRENDS[trend] && h("span", { role: "img", "aria-label": trend }, TRENDS[trend]);
  return h(`span.risk.${level}`, { title: "Risk, from 0 to 10" }, h("small", capital(level)), riskText(risk), arrow);
}

export const tag = (text, tone = "unknown", title = undefined) => h(`span.tag.${tone}`, { title }, text);

/** A labelled bar. `mark` is a fraction at which to draw a tick. */
export function meter(label, fraction, value, tone, mark) {
  return h(
    `div.meter.${tone}`,
    h("span", label),
    h(
      "div.track",
      h("i", { style: { width: percent(fraction) } }),
      mark > 0 && h("b", { style: { left: percent(mark) } }),
    ),
    h("span.value", value),
  );
}
