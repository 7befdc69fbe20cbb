// The address bar holds every selection and filter, so that any view can be linked to.
import { signal } from "@preact/signals";

export const address = signal(new URL(location.href));

type Query = Record<string, string | number | boolean | null | undefined>;

function withQuery(url: URL, query: Query): string {
  for (const [name, value] of Object.entries(query)) {
    if (value || value === 0) url.searchParams.set(name, value === true ? "1" : String(value));
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search;
}

export function link(parts: string[], query: Query = {}): string {
  return withQuery(new URL(`/${parts.map(encodeURIComponent).join("/")}`, location.href), query);
}

export function go(to: string, replaces = false): void {
  const isNewPage = new URL(to, location.href).pathname !== location.pathname;
  history[replaces ? "replaceState" : "pushState"](null, "", to);
  address.value = new URL(location.href);
  if (isNewPage) document.querySelector("main")?.scrollTo(0, 0);
}

export function param(name: string): string {
  return address.value.searchParams.get(name) ?? "";
}

/** A parameter's words, which spaces or commas separate. */
export function listIn(name: string): string[] {
  return param(name)
    .split(/[\s,]+/)
    .filter(Boolean);
}

/** Changes some parameters. An empty value removes one. */
export function setParams(query: Query): void {
  go(withQuery(new URL(location.href), query), true);
}

/** The same for a change that Back is to undo. */
export function visit(query: Query): void {
  const to = withQuery(new URL(location.href), query);
  go(to, to === location.pathname + location.search);
}

export function pathParts(): string[] {
  const parts = address.value.pathname.split("/").filter(Boolean);
  try {
    return parts.map(decodeURIComponent);
  } catch {
    return parts;
  }
}

export function followLinks(): void {
  addEventListener("popstate", () => {
    address.value = new URL(location.href);
  });
  document.addEventListener("click", (event) => {
    const anchor = (event.target as Element).closest("a");
    const isPlain = !event.ctrlKey && !event.metaKey && !event.shiftKey && !event.defaultPrevented;
    if (!anchor || !isPlain || anchor.origin !== location.origin) return;
    event.preventDefault();
    go(anchor.href);
  });
}
