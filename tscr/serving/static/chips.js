// The limits, likes and dislikes that stand, as chips that remove them.

import { element } from "./element.js";

/** What was said once gets one chip: "no horror" is a limit and a dislike, and "a sofa" a kind and a category. */
export function chipsOf({ limits, order, likes, dislikes }) {
  const things = limits.filter(({ operator }) => operator.endsWith("kind"));
  const thingOf = ({ message, span }) =>
    span && things.find((thing) => thing.message === message && thing.span?.[1] === span[1]);
  const groups = new Map(limits.map((limit) => [limit.key, thingOf(limit)?.key]));
  const entries = [
    ...[...things, ...limits, ...order].map(({ key, description }) => ({ key, label: description })),
    ...likes.map(({ key, entity }) => ({ key, label: `likes ${entity}` })),
    ...dislikes.map(({ key, entity }) => ({ key, label: `not ${entity}`, isRefusal: true })),
  ];
  return [...Map.groupBy(entries, ({ key }) => groups.get(key) ?? key).values()].map((same) => ({
    keys: [...new Set(same.map(({ key }) => key))],
    label: same[0].label,
    isRefusal: same.some(({ isRefusal }) => isRefusal),
  }));
}

export function chipElement({ label, isRefusal }, remove) {
  const className = isRefusal ? "chip refusal" : "chip";
  // The second half of a double click may land on the chip that has moved into this one's place.
  const onclick = (event) => event.detail < 2 && remove();
  const button = { type: "button", className, ariaLabel: `Remove ${label}`, onclick };
  return element("li", {}, element("button", button, element("span", { dir: "auto" }, label)));
}
