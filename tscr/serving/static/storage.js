// Each tab has a chat of its own, so that two tabs cannot mix their messages. A new tab starts with a copy of the
// chat that changed last.

// Several servers may share a host, each under its own path.
const CHAT = `tscr:chat:${new URL(".", location).pathname}`;
const DRAFT = `tscr:draft:${new URL(".", location).pathname}`;

/** `messages` have been answered, `outbox` holds those that still wait, and `chips` are what stands. */
export const emptyChat = () => ({ messages: [], outbox: [], chips: [] });

export function loadChat() {
  const sources = [() => sessionStorage.getItem(CHAT), () => history.state?.[CHAT], () => localStorage.getItem(CHAT)];
  const chat = sources.map((read) => attempt(() => JSON.parse(read()))).find(isChat) ?? emptyChat();
  keepInTab(JSON.stringify(chat));
  return chat;
}

export function saveChat(chat) {
  const text = JSON.stringify(chat);
  keepInTab(text);
  write("localStorage", CHAT, text);
}

export const loadDraft = () => attempt(() => sessionStorage.getItem(DRAFT)) ?? "";
export const saveDraft = (text) => write("sessionStorage", DRAFT, text);

/** Where storage is blocked or full, the tab's history still carries the chat across a reload. */
function keepInTab(text) {
  if (!write("sessionStorage", CHAT, text)) attempt(() => history.replaceState({ [CHAT]: text }, ""));
}

/** The store goes by its name, since a browser that blocks it throws as soon as it is looked up. */
function write(store, key, text) {
  try {
    window[store].setItem(key, text);
    return true;
  } catch {
    // An older copy must not come back in place of this one.
    attempt(() => window[store].removeItem(key));
    return false;
  }
}

function attempt(action) {
  try {
    return action();
  } catch {
    return undefined;
  }
}

function isChat(chat) {
  const all = (list, test) => Array.isArray(list) && list.every(test);
  const isCard = (card) => typeof card?.title === "string";
  const isMessage = (message) => typeof message?.content === "string" && all(message.cards ?? [], isCard);
  return all(chat?.messages, isMessage) && all(chat.outbox, isMessage) && all(chat.chips, (chip) => chip?.keys);
}
