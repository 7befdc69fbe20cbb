// The documents that the server keeps current. A small "pulse" says which have changed.
import { computed, signal } from "@preact/signals";
import { api, setToken } from "./client";
import type {
  Brokers,
  Child,
  Compile,
  Connection,
  Project,
  Pulse,
  Scheduler,
  Sensors,
  Status,
  TypeCheck,
  Warehouse,
} from "./types";

export const project = signal<Project | null>(null);
export const compile = signal<Compile | null>(null);
export const types = signal<TypeCheck | null>(null);
export const connection = signal<Connection | null>(null);
export const warehouse = signal<Warehouse | null>(null);
export const brokers = signal<Brokers | null>(null);
export const status = signal<Status | null>(null);
export const scheduler = signal<Scheduler | null>(null);
export const sensors = signal<Sensors | null>(null);
export const child = signal<Child | null>(null);
export const pulse = signal<Pulse | null>(null);
export const isServerUp = signal(true);

/** Grows with each compile that succeeds, whether or not the project's outline changed. */
export const revision = signal(0);

export const isWarehouseUp = computed(() => isServerUp.value && connection.value?.is_up === true);
export const snapshotAge = computed(() => pulse.value?.documents.warehouse?.age_ms ?? 0);
export const now = computed(() =>
  warehouse.value ? warehouse.value.now + snapshotAge.value : Date.now(),
);

function byName<T extends { name: string }>(items: T[] = []): Map<string, T> {
  return new Map(items.map((item) => [item.name, item]));
}

export const models = computed(() => byName(project.value?.models));
export const sources = computed(() => byName(project.value?.sources));
export const pipelines = computed(() => byName(project.value?.pipelines));

const documents = {
  project,
  compile,
  types,
  connection,
  warehouse,
  brokers,
  status,
  scheduler,
  sensors,
  child,
};
const versions = new Map<string, string>();

async function catchUp(news: Pulse): Promise<void> {
  const fetches = Object.entries(documents).map(async ([name, holder]) => {
    const version = `${news.token} ${news.documents[name]?.version}`;
    if (versions.get(name) === version) return;
    holder.value = news.documents[name] ? await api<never>(name) : null;
    if (name === "compile" && versions.has(name) && compile.value?.ok) revision.value++;
    versions.set(name, version);
  });
  await Promise.all(fetches);
}

let hurriedUntil = Date.now() + 3000;
let endRest = () => {};

/** Looks for news at once, and often for a little while, as after an action. */
export function hurry(): void {
  hurriedUntil = Date.now() + 3000;
  endRest();
}

function rest(): Promise<void> {
  const isHurried = Date.now() < hurriedUntil || child.value?.is_running;
  return new Promise((resolve) => {
    endRest = resolve;
    setTimeout(resolve, document.hidden ? 5000 : isHurried ? 200 : 1000);
  });
}

export async function followServer(): Promise<never> {
  document.addEventListener("visibilitychange", () => endRest());
  for (;;) {
    try {
      const news = await api<Pulse>("pulse");
      setToken(news.token);
      await catchUp(news);
      pulse.value = news;
      isServerUp.value = true;
    } catch {
      isServerUp.value = false;
    }
    await rest();
  }
}
