// Joins the conversation to the page's elements.

import { chipElement } from "./chips.js";
import { Conversation } from "./conversation.js";
import { element, setChildren } from "./element.js";
import { messageElement } from "./messages.js";
import { loadDraft, saveDraft } from "./storage.js";

const byId = (id) => document.getElementById(id);
const box = byId("say");
const conversation = new Conversation(show);
const shown = { overview: undefined, chips: undefined, progress: "" };

function show() {
  const { chat, overview, failure, previous } = conversation;
  const all = [...chat.messages, ...chat.outbox];
  const focused = document.activeElement;
  byId("welcome").hidden = all.length > 0;
  byId("new-chat").hidden = !all.length;
  byId("undo").hidden = !previous;
  if (overview !== shown.overview) showOverview((shown.overview = overview));
  setChildren(byId("log"), all.map(messageElement));
  setText("status", chat.outbox.length && !failure ? "Looking…" : "");
  showFailure(failure, chat);
  showChips(chat.chips);

  // A button that has done its work is gone, and the keyboard would be left at the top of the page.
  if (focused?.matches("button") && !focused.checkVisibility()) focusBox();
  const progress = [chat.messages.length, chat.outbox.length, failure?.message].join();
  if (progress !== shown.progress) scrollToNews(chat);
  shown.progress = progress;
}

function showOverview(overview) {
  const count = overview?.items > 1 ? ` There are ${overview.items.toLocaleString()} to choose from.` : "";
  setText("subject", overview ? `I can help you find ${overview.subject}.${count}` : "");
  const buttons = (overview?.examples ?? []).map((text) =>
    element("button", { type: "button", dir: "auto", onclick: () => conversation.say(text) }, text),
  );
  byId("examples").replaceChildren(...buttons.map((button) => element("li", {}, button)));
}

function showFailure(failure, { messages, outbox }) {
  byId("problem").hidden = !failure;
  setText("cause", failure?.message ?? "");
  if (!failure) return;
  byId("retry").hidden = failure.kind === "refused";
  byId("start-over").hidden = failure.kind === "passing" || !messages.length || !outbox.some(({ content }) => content);
  setText("take-back", outbox[0].content ? "Edit the message" : "Cancel");
}

function showChips(chips) {
  byId("standing").hidden = !chips.length;
  if (chips !== shown.chips) {
    shown.chips = chips;
    byId("chips").replaceChildren(...chips.map((chip) => chipElement(chip, () => conversation.drop(chip))));
  }
  for (const [place, button] of byId("chips").querySelectorAll("button").entries()) {
    button.ariaDisabled = conversation.isDropping(chips[place]);
  }
}

/** An answer is read from its question downwards. While there is none, the end of the page says why. */
function scrollToNews({ messages, outbox }) {
  if (outbox.length) scrollTo(0, document.documentElement.scrollHeight);
  else if (messages.length > 1) messageElement(messages.at(-2)).scrollIntoView({ block: "start" });
}

/** To set the same text again would have it read out again. */
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** On a touch screen, focus would raise the keyboard over the answer. */
function focusBox() {
  if (!matchMedia("(pointer: coarse)").matches) box.focus({ preventScroll: true });
}

function setDraft(text) {
  box.value = text;
  saveDraft(text);
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const text = box.value.trim().toWellFormed();
  if (!text) return;
  conversation.say(text);
  setDraft("");
  focusBox();
});
box.addEventListener("keydown", (event) => {
  // Safari ends a composition before it sends the Enter that chose the word, and marks that key only by its code.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229) return;
  event.preventDefault();
  box.form.requestSubmit();
});
box.addEventListener("input", () => saveDraft(box.value));
byId("new-chat").addEventListener("click", () => conversation.restart());
byId("undo").addEventListener("click", () => conversation.undoRestart());
byId("retry").addEventListener("click", () => conversation.retry());
byId("start-over").addEventListener("click", () => conversation.restart(true));
byId("take-back").addEventListener("click", () => {
  setDraft([conversation.takeBack(), box.value].filter(Boolean).join("\n"));
  box.focus();
});
addEventListener("online", () => (conversation.overview ? conversation.retry() : conversation.resume()));
// Back can wake a frozen copy of the page, which knows nothing of what the tab has said since.
addEventListener("pageshow", (event) => event.persisted && conversation.resume());

history.scrollRestoration = "manual";
box.value ||= loadDraft();
conversation.resume();
focusBox();
