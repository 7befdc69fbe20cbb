import type { Finding } from "./types";

/** A request that failed. A status of 0 means that the server did not answer. */
export class Failure extends Error {
  constructor(
    readonly status: number,
    readonly findings: Finding[],
  ) {
    super(findings[0]?.message);
  }
}

export function finding(message: string, more: Partial<Finding> = {}): Finding {
  const nowhere = { file: null, line: null, column: null, excerpt: null };
  return { severity: "error", code: null, message, hint: null, notes: [], ...nowhere, ...more };
}

export function asFailure(error: unknown): Failure {
  return error instanceof Failure ? error : new Failure(0, [finding("stb dev does not answer")]);
}

let giveToken: (token: string) => void;
let token = new Promise<string>((resolve) => {
  giveToken = resolve;
});

export function setToken(value: string): void {
  giveToken(value);
  token = Promise.resolve(value);
}

/**
 * JSON.parse, but a whole number that a double would round becomes its digits as text. Every answer
 * of the server is read by this; see `Whole`.
 */
function parseExactly(text: string) {
  if (!/[:,[]-?\d{16}/.test(text)) return JSON.parse(text);
  let isInString = false;
  return JSON.parse(
    text.replace(/\\.|"|-?\d[\d.eE+-]*/g, (token) => {
      if (token === '"') isInString = !isInString;
      const isWide = !isInString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
      return isWide ? `"${token}"` : token;
    }),
  );
}

/** A GET, or a POST if there is a body. */
export async function api<T>(path: string, body?: object, signal?: AbortSignal): Promise<T> {
  const post = body && {
    method: "POST",
    body: JSON.stringify(body),
    headers: { "Content-Type": "application/json", "X-Stb-Token": await token },
  };
  const response = await fetch(`/api/${path}`, { ...post, signal });
  const document = parseExactly(await response.text());
  if (!response.ok) throw new Failure(response.status, document.findings);
  return document;
}
