// Requests to scinti review.
const SILENT = "scinti review does not answer, so nothing was saved. Start it again: all earlier work is kept.";

export const reader = {
  get name() {
    return localStorage.getItem("reader") ?? "";
  },
  set name(name) {
    localStorage.setItem("reader", name.trim());
  },
};

export const address = (path, query) => `${path}?${new URLSearchParams({ ...query, reader: reader.name })}`;

// With a body it is a POST. An error has the server's words, and its `status`.
export async function call(path, query, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const answer = await fetch(address(`api/${path}`, query), body === undefined ? {} : post).catch(() => null);
  if (answer?.ok) return answer.json();
  const said = await answer?.json().catch(() => null);
  throw Object.assign(new Error(said?.error ?? SILENT), { status: answer?.status });
}

export const decoded = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
export const encoded = (bytes) => btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
