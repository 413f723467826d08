// The chat and its outbox. A message leaves the outbox only together with its answer, and so is never lost or doubled.

import { cardOf } from "./cards.js";
import { chipsOf } from "./chips.js";
import { Failure, fetchOverview, fetchTurn } from "./server.js";
import { emptyChat, loadChat, saveChat } from "./storage.js";

const WAITS_MS = [500, 1000, 2000, 3000, 5000];

export class Conversation {
  chat = emptyChat();
  /** What `GET /catalogue` gave, or null. */
  overview = null;
  /** Why the first message of the outbox has no answer, or null. */
  failure = null;
  /** The chat that "New chat" replaced, until the new one has a message. */
  previous = null;

  #changed;
  #request = null;
  #timer;
  #tries = 0;

  constructor(changed) {
    this.#changed = changed;
  }

  /** Take up the stored chat, and send what it had not sent. */
  resume() {
    this.#stop();
    this.chat = loadChat();
    this.#changed();
    this.#describe();
    this.retry();
  }

  say(content) {
    this.#post({ role: "user", content });
  }

  drop(chip) {
    if (this.isDropping(chip)) return;
    this.#post({ role: "user", content: "", drop: chip.keys, note: `Removed “${chip.label}”` });
  }

  isDropping({ keys }) {
    return this.chat.outbox.some((message) => message.drop?.includes(keys[0]));
  }

  /** Take the message that failed out of the outbox, and return its text. */
  takeBack() {
    const [message, ...outbox] = this.chat.outbox;
    this.#replace({ ...this.chat, outbox });
    return message.content;
  }

  /** Begin a new chat. With `keepOutbox`, it opens with what the user had typed but could not send. */
  restart(keepOutbox = false) {
    this.previous = keepOutbox ? null : this.chat;
    this.#replace({ ...emptyChat(), outbox: keepOutbox ? this.chat.outbox.filter(({ content }) => content) : [] });
  }

  undoRestart() {
    const chat = this.previous;
    this.previous = null;
    this.#replace(chat);
  }

  async retry() {
    const { chat } = this;
    if (this.#request || !chat.outbox.length) return;
    clearTimeout(this.#timer);
    const request = (this.#request = new AbortController());
    // A failure that is retried unasked stays on show, or it would flicker and be read out each time.
    if (this.failure?.kind !== "passing") this.failure = null;
    this.#changed();
    try {
      const turn = await fetchTurn([...chat.messages, chat.outbox[0]], request.signal);
      // The server may have come back with another catalogue, whose columns have other names.
      if (!this.overview || this.#tries || !chat.messages.length) await this.#describe();
      if (request.signal.aborted) return;
      const [answer, chips] = [kept(turn, this.overview?.display), chipsOf(turn.understood)];
      this.#replace({ messages: [...chat.messages, chat.outbox[0], answer], outbox: chat.outbox.slice(1), chips });
    } catch (error) {
      if (request.signal.aborted) return;
      this.#request = null;
      this.failure = error instanceof Failure ? error : new Failure("broken", "The server's answer could not be read.");
      if (this.failure.kind === "passing") {
        this.#timer = setTimeout(() => this.retry(), WAITS_MS[this.#tries++] ?? WAITS_MS.at(-1));
      }
      this.#changed();
    }
  }

  #post(message) {
    this.previous = null;
    this.chat.outbox.push(message);
    saveChat(this.chat);
    this.#changed();
    this.retry();
  }

  #replace(chat) {
    this.#stop();
    this.chat = chat;
    saveChat(chat);
    this.#changed();
    this.retry();
  }

  #stop() {
    clearTimeout(this.#timer);
    this.#request?.abort();
    [this.#request, this.failure, this.#tries] = [null, null, 0];
  }

  /** The chat works without an overview, only with plainer cards. */
  async #describe() {
    this.overview = await fetchOverview().catch(() => this.overview);
    this.#changed();
  }
}

function kept({ role, content, items, status, recommendations }, display) {
  return { role, content, items, status, cards: recommendations.map((each) => cardOf(each, display)) };
}
