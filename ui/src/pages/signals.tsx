// The cells that say how a model or a source is doing, wherever one is listed.
import type { ComponentChildren } from "preact";
import { Status, Tag, toneOf } from "../components/basics";
import {
  checksOf,
  driftOf,
  ingestRate,
  isFailing,
  modelState,
  modelStatus,
  nodeLink,
  offsetsOf,
} from "../facts";
import { compact, count, UNKNOWN } from "../format";
import { iconOf } from "../graph/drawings";
import { link } from "../router";

export function NodeName({ of }: { of: string }) {
  return (
    <a class="name" href={nodeLink(of)}>
      {iconOf(of)}
      {of}
    </a>
  );
}

export function activityOrigin(model: string): string | undefined {
  if (modelStatus(model) === "not_fed") return "something above it has stopped";
  const origin = modelState(model)?.activity?.origin;
  return origin === "parts"
    ? "approximate, by the times of parts"
    : origin && `by system.${origin}`;
}

export function Activity({ of }: { of: string }) {
  return (
    <Status of={modelStatus(of)} title={modelState(of)?.activity?.error ?? activityOrigin(of)} />
  );
}

export function Drift({ of }: { of: string }) {
  const kinds = driftOf(of);
  if (!modelState(of)?.backing) return <span class="dim">{UNKNOWN}</span>;
  if (kinds.length === 0) return <span class="dim">none</span>;
  return (
    <span class="row tight">
      {kinds.map((kind) => (
        <Tag key={kind} tone={toneOf(kind)}>
          {kind}
        </Tag>
      ))}
    </span>
  );
}

export function Audits({ of }: { of: string }) {
  const audits = checksOf(of).filter((check) => check.kind === "audit");
  if (audits.length === 0) return <span class="dim">none</span>;
  const passed = audits.filter((audit) => audit.state === "passed").length;
  const state = audits.some(isFailing) ? "failed" : passed === audits.length ? "passed" : "unknown";
  return (
    <a href={link(["catalog", of], { tab: "checks" })}>
      <Status of={state} label={`${passed} of ${audits.length}`} />
    </a>
  );
}

export function lagText(source: string): ComponentChildren {
  const offsets = offsetsOf(source);
  return <span title={offsets?.error ?? undefined}>{count(offsets?.lag)}</span>;
}

export function rateText(source: string | null): string {
  const rate = ingestRate(source);
  return rate === null ? UNKNOWN : `${compact(rate)}/s`;
}

export function PlanButton({ select }: { select: string[] }) {
  return (
    <a class="button" href={link(["plan"], { scope: "selected", select: select.join(" ") })}>
      Plan a build
    </a>
  );
}
