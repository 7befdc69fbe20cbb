import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { now, project, warehouse } from "../api/store";
import { span, time, UNKNOWN, words } from "../format";

export type Tone = "good" | "warn" | "bad" | "info" | "plain";

const WORDS_BY_TONE: Record<string, string> = {
  good: "moving fresh passed succeeded healthy active exact eligible consuming connected added",
  warn: "lagging warning unresponsive paused waiting query storage altered renamed changed backing_off outdated stale partial at_least_once production protected",
  bad: "stalled stuck failing failed error critical presumed_failed incomplete physical_missing metadata_missing missing unfinished removed unreachable blocked disconnected no_topic not_fed",
  info: "running staged due virtual scheduled new",
};

const TONES = new Map(
  Object.entries(WORDS_BY_TONE).flatMap(([tone, list]) =>
    list.split(" ").map((word) => [word, tone as Tone] as const),
  ),
);

export function toneOf(word: string): Tone {
  return TONES.get(word) ?? (word.endsWith("_changed") ? "warn" : "plain");
}

/** A state in a word, coloured by what it means. */
export function Status(props: { of: string | null | undefined; label?: string; title?: string }) {
  if (!props.of) return <span class="dim">{UNKNOWN}</span>;
  const isLive = props.of === "moving" || props.of === "running";
  return (
    <span class={`status ${toneOf(props.of)}`} title={props.title}>
      <i class={isLive ? "dot live" : "dot"} />
      {props.label ?? words(props.of)}
    </span>
  );
}

export function Tag(props: { tone?: Tone; children: ComponentChildren }) {
  return <span class={`tag ${props.tone ?? "plain"}`}>{props.children}</span>;
}

/** What a snapshot knows is dated from that snapshot, so that it does not seem to age. */
export function Ago(props: { at: number | null | undefined; inSnapshot?: boolean }) {
  if (props.at == null) return <span class="dim">{UNKNOWN}</span>;
  const reference = props.inSnapshot && warehouse.value ? warehouse.value.now : now.value;
  const age = reference - props.at;
  return <time title={time(props.at)}>{age < 1000 ? "just now" : `${span(age)} ago`}</time>;
}

interface PageProps {
  title: string;
  parent?: [label: string, href: string];
  tags?: ComponentChildren;
  actions?: ComponentChildren;
  about?: ComponentChildren;
  fills?: boolean;
  children: ComponentChildren;
}

export function Page(props: PageProps) {
  const name = project.value?.name ?? "stb";
  useEffect(() => {
    document.title = `${props.title} · ${name}`;
  }, [props.title, name]);
  return (
    <div class={props.fills ? "page fills" : "page"}>
      <header class="page-head">
        <div class="row">
          {props.parent && (
            <a class="crumb" href={props.parent[1]}>
              {props.parent[0]}
            </a>
          )}
          <h1>{props.title}</h1>
          {props.tags}
          <span class="spacer" />
          {props.actions}
        </div>
        {props.about && <p class="dim">{props.about}</p>}
      </header>
      {props.children}
    </div>
  );
}

export function Card(props: {
  title?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    <section class="card">
      {props.title && (
        <header class="row">
          <h2>{props.title}</h2>
          <span class="spacer" />
          {props.actions}
        </header>
      )}
      {props.children}
    </section>
  );
}

export function Stat(props: {
  label: string;
  value: ComponentChildren;
  note?: ComponentChildren;
  href?: string;
}) {
  const Box = props.href ? "a" : "div";
  return (
    <Box class="stat" href={props.href}>
      <span class="dim">{props.label}</span>
      <strong>{props.value}</strong>
      <small class="dim">{props.note}</small>
    </Box>
  );
}

/** Labels and values. A value that is null or false is left out. */
export function Facts(props: { of: Record<string, ComponentChildren> }) {
  const shown = Object.entries(props.of).filter(([, value]) => value != null && value !== false);
  return (
    <dl class="facts">
      {shown.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

export function Meter(props: { share: number; tone?: Tone; label: string }) {
  return <progress class={props.tone ?? "info"} value={props.share} aria-label={props.label} />;
}

export function Links(props: { names: string[]; to: (name: string) => string }) {
  if (props.names.length === 0) return <span class="dim">none</span>;
  return (
    <span class="links">
      {props.names.map((name) => (
        <a key={name} href={props.to(name)}>
          {name}
        </a>
      ))}
    </span>
  );
}
