import type { Whole } from "./common";
import type { Deployment } from "./deployments";
import type { DeadLetters } from "./letters";
import type { CheckHistory } from "./quality";

export type Freshness = "fresh" | "lagging" | "stalled";
export type ActivityState = "moving" | "idle" | "stalled" | "unknown";

export interface ModelState {
  backing: string | null;
  drift: string[];
  query_since?: string;
  rows?: number;
  bytes?: number;
  newest?: number | null;
  freshness?: Freshness | null;
  activity?: { state: ActivityState; origin: string; error?: string | null };
}

export interface Throughput {
  start: number;
  bucket_seconds: number;
  counts: number[];
}

export interface SourceState {
  exists: boolean;
  rows?: number;
  bytes?: number;
  oldest?: number | null;
  newest?: number | null;
  freshness?: Freshness | null;
  throughput?: Throughput;
  landed?: Record<string, Whole>;
  /** These two are there for a source of several topics. The second is by "topic:partition". */
  rows_by_topic?: Record<string, number>;
  landed_by_topic?: Record<string, Whole>;
  error?: string;
  consumer?: {
    state: "consuming" | "paused" | "failing" | "stuck" | "unknown";
    error: string | null;
    group: string | null;
  };
}

export interface Relation {
  name: string;
  engine: string;
  owner: string | null;
  deployment: string | null;
  rows: number | null;
  bytes: number | null;
  inputs: string[];
}

export interface Health {
  status: string;
  /** On a cluster: the node that all but the disks and the consumers are of. */
  first_node: string | null;
  errors: Record<string, string>;
  server: { version: string; uptime_seconds: number; time_zone: string }[] | null;
  disks: { name: string; total: number; free: number; unreserved: number; status: string }[] | null;
  inodes: { total: number; free: number; status: string } | null;
  memory: Record<"server" | "host" | "limit" | "used", number | null> & { status: string };
  queries:
    | {
        query_id: string;
        user: string;
        kind: string;
        seconds: number;
        read_rows: number;
        memory: number;
      }[]
    | null;
  merges:
    | { database: string; table: string; seconds: number; progress: number; parts: number }[]
    | null;
  mutations:
    | { database: string; table: string; id: string; parts_to_do: number; is_failing: boolean }[]
    | null;
  consumers:
    | {
        table: string;
        node: string;
        partitions: number;
        messages: number;
        committed_at: number | null;
        error: string | null;
        is_stuck: boolean;
      }[]
    | null;
}

export interface Lock extends Record<"run_id" | "command" | "user" | "host", string | null> {
  is_alive: boolean | null;
}

export interface Warehouse {
  now: number;
  exists: boolean;
  lock: Lock | null;
  sources: Record<string, SourceState>;
  models: Record<string, ModelState>;
  relations: Relation[];
  inventory: { deployments: Deployment[] };
  health: Health;
  checks: { tests: CheckHistory[]; audits: CheckHistory[] } | null;
  dead_letters: DeadLetters | null;
  errors: Record<string, string>;
}

export interface Offsets {
  lag: number | null;
  error: string | null;
  is_reachable: boolean;
  missing_topics: string[];
  partitions: {
    topic: string;
    partition: number;
    low: Whole | null;
    end: Whole | null;
    committed: Whole | null;
    lag: number | null;
  }[];
}

export interface Brokers {
  sources: Record<string, Offsets>;
  clusters: Record<string, { name: string; partitions: number; replicas: number }[]>;
}

export interface Problem {
  severity: "error" | "unknown" | "warning";
  kind: string;
  message: string;
  cause: string | null;
  hint: string | null;
  source: string | null;
  models: string[];
  audit: string | null;
  file: string | null;
  kafka_message: {
    topic: string;
    partition: number;
    offset: Whole;
    preview: string | null;
    page: string;
  } | null;
}

/** The part of `stb status --json` that the pages use. */
export interface Status {
  healthy: boolean | null;
  problems: Problem[];
  sources: { name: string; state: string; flowing: boolean | null }[];
  models: { name: string; fed: boolean | null }[];
}
