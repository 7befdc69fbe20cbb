// What several pages work out from the documents.
import { computed } from "@preact/signals";
import { brokers, isWarehouseUp, models, project, sources, status, warehouse } from "./api/store";
import type { Check, CheckHistory, ModelState, SourceState } from "./api/types";
import { link } from "./router";

function own<T>(record: Record<string, T> | undefined, name: string): T | undefined {
  return record && Object.hasOwn(record, name) ? record[name] : undefined;
}

export const modelState = (name: string): ModelState | undefined =>
  own(warehouse.value?.models, name);
export const sourceState = (name: string): SourceState | undefined =>
  own(warehouse.value?.sources, name);
export const offsetsOf = (name: string) => own(brokers.value?.sources, name);

export function nodeLink(name: string): string {
  return link([sources.value.has(name) ? "sources" : "catalog", name]);
}

const sourceVerdicts = computed(
  () => new Map(status.value?.sources.map((source) => [source.name, source])),
);
const unfedModels = computed(
  () => new Set(status.value?.models.flatMap((model) => (model.fed === false ? model.name : []))),
);

/** One word for how a model is doing. */
export function modelStatus(name: string): string {
  const state = modelState(name);
  if (!state) return "unknown";
  if (!state.backing) return "not_built";
  if (unfedModels.value.has(name) && state.activity?.state !== "stalled") return "not_fed";
  return state.activity?.state ?? models.value.get(name)?.kind ?? "view";
}

export const sourceStatus = (name: string) => sourceVerdicts.value.get(name)?.state ?? "unknown";

/** The ways in which a built model differs from its files. */
export function driftOf(name: string): string[] {
  const state = modelState(name);
  return state?.backing ? state.drift : [];
}

/** So that a new source's first batch does not count as one second's rows. */
const SHORTEST_WINDOW_MS = 10_000;

/** Rows a second over the last two buckets of a minute, of which one is still filling. */
export function ingestRate(name: string | null): number | null {
  const throughput = name ? sourceState(name)?.throughput : undefined;
  if (!throughput || !warehouse.value || !isWarehouseUp.value) return null;
  // What landed before a source stopped, or lands again and again, is no rate.
  const hasStopped = sourceVerdicts.value.get(name ?? "")?.flowing === false;
  if (hasStopped || throughput.bucket_seconds !== 60) return 0;
  const since = throughput.start + (throughput.counts.length - 2) * 60_000;
  const oldest = (name && sourceState(name)?.oldest) || 0;
  const rows = throughput.counts.slice(-2).reduce((sum, rows) => sum + rows);
  return (
    (1000 * rows) / Math.max(warehouse.value.now - Math.max(since, oldest), SHORTEST_WINDOW_MS)
  );
}

export function deadLetterCount(name: string): number {
  return warehouse.value?.dead_letters?.models.find((row) => row.model_name === name)?.rows ?? 0;
}

export interface CheckState extends Check {
  key: string;
  state: string;
  last: CheckHistory["last"];
}

function stateOf(history: CheckHistory | undefined): string {
  if (!history) return "unknown";
  if (!history.last) return "never_run";
  return history.drift[0] ? `${history.drift[0]}_changed` : history.last.status;
}

export const checks = computed((): CheckState[] => {
  const past = warehouse.value?.checks;
  const histories = new Map<string, CheckHistory>();
  for (const history of past?.tests ?? []) histories.set(`test:${history.name}`, history);
  for (const history of past?.audits ?? []) histories.set(`audit:${history.name}`, history);
  return (project.value?.checks ?? []).map((check) => {
    const key = `${check.kind}:${check.name}`;
    const history = histories.get(key);
    return { ...check, key, state: stateOf(history), last: history?.last ?? null };
  });
});

function group<T>(items: T[], keysOf: (item: T) => string[]): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    for (const key of keysOf(item)) {
      if (!groups.has(key)) groups.set(key, []);
      groups.get(key)?.push(item);
    }
  }
  return groups;
}

const checksByModel = computed(() => group(checks.value, (check) => check.models));
const modelsByPipeline = computed(() =>
  group(project.value?.models ?? [], (model) => [model.pipeline]),
);
const modelsByInput = computed(() =>
  group(project.value?.models ?? [], (model) => model.inputs.map((input) => input.name)),
);

export const checksOf = (model: string) => checksByModel.value.get(model) ?? [];
export const modelsOf = (pipeline: string) => modelsByPipeline.value.get(pipeline) ?? [];
export const readersOf = (name: string) => modelsByInput.value.get(name) ?? [];

export function isFailing(check: CheckState): boolean {
  return check.state === "failed" || check.state === "error";
}
