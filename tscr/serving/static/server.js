// The two calls that the page makes. Their addresses are relative, so that it works under a proxy's path.

const TIMEOUT_MS = 60_000;
const PASSING = [429, 502, 503, 504];

/** Why there is no answer. `kind` is "passing" if waiting may help, "refused" if only a change can, or "broken". */
export class Failure extends Error {
  constructor(kind, message) {
    super(message);
    this.kind = kind;
  }
}

export const fetchOverview = () => call("catalogue");

/** The server keeps nothing, so to ask twice for the same turn does no harm. */
export function fetchTurn(messages, signal) {
  const sent = messages.map(({ role, content, items, status, drop }) => ({ role, content, items, status, drop }));
  const body = JSON.stringify({ messages: sent });
  return call("chat", { method: "POST", headers: { "Content-Type": "application/json" }, body }, signal);
}

async function call(path, options = {}, signal = undefined) {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  let response, text;
  try {
    response = await fetch(path, { ...options, signal: AbortSignal.any([timeout, signal].filter(Boolean)) });
    text = await response.text();
  } catch {
    if (timeout.aborted) throw new Failure("broken", "The server took too long to answer.");
    throw new Failure("passing", "The server cannot be reached. Your message is kept, and goes out once it can be.");
  }
  const body = parsed(text);
  if (response.ok && body) return body;
  throw failureOf(response.status, typeof body?.detail === "string" ? body.detail : "");
}

function failureOf(status, detail) {
  if (PASSING.includes(status)) {
    return new Failure("passing", "The server is busy or restarting. Your message is kept, and goes out shortly.");
  }
  if (status === 413) return new Failure("refused", "This message, or the chat as a whole, is too long to send.");
  if (status === 422) {
    const cause = "The server could not read this chat. It may have begun with a different catalogue.";
    return new Failure("refused", detail ? `${cause}\nThe server says: ${detail}` : cause);
  }
  return new Failure("broken", `The server gave no usable answer (status ${status}).`);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}
