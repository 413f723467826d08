// A recommendation as a card, with whichever of a picture, a price and a link the catalogue has.

import { element } from "./element.js";

/** What a card shows, which is all that is kept of a recommendation. `display` names the columns. */
export function cardOf({ title, because, fields }, display = {}) {
  const cell = (column) => [fields?.[column] ?? []].flat();
  return {
    title,
    because,
    image: firstAddress(cell(display.image)),
    link: firstAddress(cell(display.link)),
    price: priceText(cell(display.price).filter(Number.isFinite), display.currency),
  };
}

/** Only a list of offers has numbers, since "the second one" is about that list. */
export function cardList(cards, isNumbered) {
  const made = cards.map((card, place) => cardElement(card, isNumbered && String(place + 1)));
  // Safari stops calling it a list once its markers are hidden, unless it has the role.
  return element(isNumbered ? "ol" : "ul", { className: "cards", role: "list" }, ...made);
}

function cardElement(card, number) {
  const [image, link] = [card.image, card.link].map(webAddress);
  const anchor = link && element("a", { href: link, target: "_blank", rel: "noopener noreferrer" }, card.title);
  const picture = image && element("img", { alt: "", loading: "lazy", referrerPolicy: "no-referrer", src: image });
  picture?.addEventListener("error", () => picture.remove());
  return element(
    "li",
    { className: "card" },
    number && element("span", { className: "number" }, number),
    element("div", { className: "picture" }, picture),
    element("h3", { dir: "auto" }, anchor ?? card.title),
    card.price && element("p", { className: "price" }, card.price),
    card.because && element("p", { className: "because" }, card.because),
  );
}

/** A cell may list several addresses, and an address may itself have commas. */
function firstAddress(values) {
  return values
    .flatMap((value) => String(value).split(/[\s,;|]+(?=https?:\/\/)/i))
    .map(webAddress)
    .find(Boolean);
}

function webAddress(text) {
  return /^https?:\/\//i.test(text) && URL.canParse(text) ? new URL(text).href : undefined;
}

function priceText(prices, currency = "") {
  if (!prices.length) return undefined;
  const least = Math.min(...prices);
  const digits = { minimumFractionDigits: Number.isInteger(least) ? 0 : 2 };
  const number = least.toLocaleString(undefined, digits);
  let text = `${number} ${currency}`.trim();
  if (/^[A-Z]{3}$/.test(currency)) text = least.toLocaleString(undefined, { ...digits, style: "currency", currency });
  else if (/\p{Sc}$/u.test(currency)) text = currency + number;
  if (least < Math.max(...prices)) return `From ${text}`;
  return currency ? text : `Price: ${text}`;
}
