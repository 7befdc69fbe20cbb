// The documents of src/server/. Times are milliseconds by the warehouse's clock, and whatever is
// null or absent is unknown.

export interface Finding {
  severity: "error" | "warning";
  code: string | null;
  message: string;
  file: string | null;
  line: number | null;
  column: number | null;
  excerpt: string | null;
  hint: string | null;
  notes: { message: string; file: string | null; line: number | null }[];
}

export type Highlighted = [kind: string, text: string][];
export type Cell = string | number | boolean | null;
export type EdgeKind = "driving" | "reference" | "mutable";
export type Mode = "direct" | "virtual";

export interface Column {
  name: string;
  type: string;
  storage?: string;
  description?: string | null;
}

export interface Model {
  name: string;
  pipeline: string;
  kind: "table" | "view" | "dictionary" | "refreshable" | "feeder" | "seed";
  relation: string;
  path: string;
  source: string | null;
  engine: string | null;
  anchor:
    | "eligible"
    | "aggregate"
    | "mutable_ref"
    | "never"
    | "lineage_loss"
    | "view"
    | "several_streams"
    | "stores_nothing"
    | "refreshed";
  into?: string;
  refresh?: string;
  description: string | null;
  inputs: { name: string; kind: EdgeKind }[];
}

export interface ModelDetail {
  columns: Column[];
  order_by: string[];
  partition_by: string | null;
  ttl: string | null;
  details: { label: string; text: string }[];
  settings: Record<string, string>;
  quarantines: boolean;
  file: Highlighted;
  compiled: Highlighted;
  definition: Highlighted;
}

export interface Source {
  name: string;
  kind: "kafka" | "stream_table" | "postgres";
  boundary_mode: string | null;
  relation: string;
  path: string;
  address: string | null;
  topic: string | null;
  group: string | null;
  ttl: string | null;
  refresh: string | null;
  warn_after: number | null;
  error_after: number | null;
  columns: Column[];
}

export interface Pipeline {
  name: string;
  mode: Mode;
  source: string | null;
  is_protected: boolean;
}

export interface Check {
  kind: "test" | "audit";
  name: string;
  path: string;
  models: string[];
  severity?: string;
  description?: string | null;
  every?: number;
}

export interface Project {
  name: string;
  target: string;
  database: string;
  is_production: boolean;
  time_zone: string | null;
  sources: Source[];
  pipelines: Pipeline[];
  models: Model[];
  checks: Check[];
}

export interface Compile {
  number: number;
  ok: boolean;
  elapsed_ms: number;
  error_count: number;
  warning_count: number;
  findings: Finding[];
}

export interface Connection {
  is_up: boolean;
  address: string | null;
  findings: Finding[];
}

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
  landed?: Record<string, number>;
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

export interface Deployment {
  deployment_id: string;
  state: string;
  created_at: string;
  latest_published_at: string | null;
  root_names: string[];
  physical_relation_names: string[];
  missing_physical_relation_names: string[];
  active_binding_names: string[];
}

export interface CheckResult {
  status: string;
  error_message?: string | null;
  failing_row_count?: number;
  sample_column_names?: string[];
  sample_rows?: Cell[][];
  missing_relation_names?: string[];
  empty_model_names?: string[];
  differences?: {
    label: string;
    column_names: string[];
    missing: { values: Cell[]; count: number }[];
    unexpected: { values: Cell[]; count: number }[];
  }[];
}

export interface CheckHistory {
  name: string;
  drift: string[];
  last: {
    status: string;
    trigger: string;
    completed_at: string;
    error_message: string | null;
    result: CheckResult | null;
  } | null;
}

export interface DeadLetters {
  models: { model_name: string; rows: number; last_quarantined_at: string }[];
  letters: {
    quarantined_at: string;
    failed_columns: string[];
    payload: string;
    kafka_partition: number | null;
    kafka_offset: number | null;
  }[];
}

export interface Health {
  status: string;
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
        partitions: number;
        messages: number;
        committed_at: number | null;
        error: string | null;
        is_stuck: boolean;
      }[]
    | null;
}

export interface Warehouse {
  now: number;
  exists: boolean;
  lock: Record<"run_id" | "command" | "user" | "host", string | null> | null;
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
  partitions: {
    topic: string;
    partition: number;
    low: number | null;
    end: number | null;
    committed: number | null;
    lag: number | null;
  }[];
}

export interface Brokers {
  sources: Record<string, Offsets>;
  clusters: Record<string, { name: string; partitions: number; replicas: number }[]>;
}

export interface Scheduler {
  state: string;
  held_because: string | null;
  last_error: string | null;
  audits: { name: string; state: string; due_at: string | null }[];
}

export interface Child {
  number: number;
  command: string;
  is_running: boolean;
  is_cancelled: boolean;
  can_be_killed: boolean;
  run_ids: string[];
  exit_code: number | null;
  errors: string;
}

export interface Pulse {
  token: string;
  tool_version: string;
  documents: Record<string, { version: number; age_ms: number }>;
}

export interface ColumnKey {
  owner: string;
  column: string;
}

export interface PlanRequest {
  select: string[];
  changed: boolean;
  include_missing_upstream: boolean;
  full_refresh: boolean;
  start_time: string | null;
  keep_before: string | null;
  rebuild: string | null;
  no_replay: boolean;
  allow_history_loss: boolean;
}

export interface Phase {
  mode: Mode;
  has_work: boolean;
  models: {
    name: string;
    action: "rebuild" | "alter";
    costs: string[];
    reason: string;
    exists: boolean;
    sql_diff: string[];
    schema_diff: string[];
  }[];
  replays: {
    model: string;
    input: string;
    input_rows: number | null;
    window: string;
    inexact: string | null;
  }[];
  protections: { pipeline: string; confirmation: string; warning: string | null }[];
  plan: {
    impact: { rebuild: "swap" | "drop" | null; summary: { label: string; text: string }[] };
    teardown?: { relation_name: string }[];
    creation?: { relation_name: string }[];
    prepared_shadow_objects?: { logical_key: { name: string } }[];
    leftover_relation_names?: string[];
    renames: { from: string; to: string; from_relation: string; to_relation: string }[];
    source_recreations: { message: string }[];
    managed_sources: {
      source_name: string;
      created_relation_names: string[];
      paused: boolean;
      alters_ttl: boolean;
      upgrades_consumer: boolean;
      delayed_pipeline_names: string[];
    }[];
    warnings: { code: string; warning_code: string; message: string; hint: string | null }[];
  };
}

export interface Run {
  id: string;
  command: string;
  display_command?: string;
  mode: string | null;
  status: string;
  started_at: number;
  duration_ms: number;
  done_steps?: number;
  total_steps?: number;
  silent_ms?: number;
  deployment_id: string | null;
  error: string | null;
}

export interface RunEvent {
  sequence: number;
  event: string;
  at: number;
  stepId: string | null;
  phase: string | null;
  statementSequence?: number;
  elapsedMs?: number;
  writtenRows?: number | null;
  errorMessage?: string | null;
  completedRows?: number;
  totalRows?: number;
  etaMs?: number;
  queryId?: string;
  name?: string;
  status?: string;
  executedLogicalIds?: string[];
  contextLogicalIds?: string[];
  startupTimings?: { compileMs: number; planningMs: number };
}

export interface Progress {
  query_id: string;
  seconds: number;
  read_rows: number;
  written_rows: number;
  total_rows: number;
  memory: number;
}

export interface RunDetail {
  run: Run;
  events: RunEvent[];
  progress: Progress | null;
}

export interface Rebinding {
  deployment_id: string | null;
  switches: { name: string; from: string | null; to: string | null }[];
  findings: Finding[];
}

type Values = Record<string, string | null>;

export interface DataDiff {
  error_message: string | null;
  matched_by: string | null;
  cutoff_column: string | null;
  only_from_row_count: number;
  only_to_row_count: number;
  changed_row_count: number;
  columns: { name: string; differing_value_count: number }[];
  samples: { key: string | null; from: Values | null; to: Values | null }[];
}

export interface RelationDiff {
  logical_name: string;
  status: string;
  from_physical_name: string | null;
  to_physical_name: string | null;
  from_columns: Column[];
  to_columns: Column[];
  from_row_count: number | null;
  to_row_count: number | null;
  data?: DataDiff;
}

export interface MessageFacts {
  topic: string;
  record: string;
  partition: number;
  offset: number;
  bytes: number;
  key: string;
  landed_at: number;
  sent_at: number | null;
}

export interface MessageFilter {
  field: "key" | "value" | "header_name" | "header_value" | "json";
  test: string;
  path: string;
  text: string;
}

export interface Settings {
  root: string;
  configuration: Record<string, { value: string; origin: string }>;
  variables: Record<string, { value: string }>;
  macros: { name: string; description: string | null; path: string; line: number }[];
}
