import type { Column, Finding, Highlighted, Mode } from "./common";

export type EdgeKind = "driving" | "reference" | "mutable";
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
  view?: string;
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
  view?: string;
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

export interface TypeCheck {
  /** The `number` of the compile that it is about. */
  compile_number: number | null;
  state: "checking" | "passed" | "partial" | "failed" | "not_checked";
  error_count: number;
  findings: Finding[];
  skipped_count: number;
  skipped: Finding[];
}

export interface ColumnKey {
  owner: string;
  column: string;
}

export interface ColumnTrace {
  links: { from: ColumnKey; to: ColumnKey }[];
  /** The columns that may have more links than were found. */
  unknown: (ColumnKey & { reason: string })[];
}

export interface Settings {
  root: string;
  configuration: Record<string, { value: string; origin: string }>;
  variables: Record<string, { value: string }>;
  macros: { name: string; description: string | null; path: string; line: number }[];
}
