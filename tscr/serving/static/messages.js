// A message as an element of the log.

import { cardList } from "./cards.js";
import { element } from "./element.js";

const LIST = /^1\. /;
const made = new WeakMap();

/** The same message always gives the same element, so that a screen reader reads each out once. */
export function messageElement(message) {
  if (!made.has(message)) made.set(message, message.role === "user" ? userElement(message) : answerElement(message));
  return made.get(message);
}

function userElement({ content, note }) {
  const text = element("p", { dir: "auto" }, note ?? content);
  return element("div", { className: note ? "message note" : "message user" }, speaker("You"), text);
}

/** The cards take the place of the numbered list in the text, or else follow the text. */
function answerElement({ content, status, cards = [] }) {
  const paragraphs = content.split(/\n{2,}/).filter(Boolean);
  const parts = paragraphs.map((text) => element("p", { dir: "auto" }, text));
  if (cards.length) {
    const place = status === "ok" ? paragraphs.findIndex((text) => LIST.test(text)) : -1;
    parts[place < 0 ? parts.length : place] = cardList(cards, status === "ok");
  }
  return element("div", { className: "message assistant" }, speaker("Assistant"), ...parts);
}

const speaker = (name) => element("h2", { className: "unseen" }, name);
