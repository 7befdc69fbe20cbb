import type { Mode } from "./common";

export interface Child {
  number: number;
  command: string;
  is_running: boolean;
  is_cancelled: boolean;
  /** It was refused at its start, since its preview no longer held. */
  is_outdated: boolean;
  can_be_killed: boolean;
  run_ids: string[];
  exit_code: number | null;
  errors: string;
  /** The few before it. */
  earlier?: Child[];
}

export interface PlanRequest {
  select: string[];
  changed: boolean;
  include_missing_upstream: boolean;
  full_refresh: boolean;
  start_time: string | null;
  keep_before: string | null;
  rebuild: string | null;
  deployment_id: string | null;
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
    impact: {
      rebuild: "swap" | "drop" | null;
      rows_to_replay: number;
      summary: { label: string; text: string }[];
    };
    teardown?: { relation_name: string }[];
    creation?: { relation_name: string }[];
    prepared_shadow_objects?: { logical_key: { name: string } }[];
    leftover_relation_names?: string[];
    expired_kept_tables: string[];
    renames: { from: string; to: string; from_relation: string; to_relation: string }[];
    source_recreations: { message: string }[];
    managed_sources: {
      source_name: string;
      created_relation_names: string[];
      paused: boolean;
      rewinds_offsets: boolean;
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
  /** Of a run of one test or audit. */
  check_name?: string | null;
  display_command?: string;
  mode: string | null;
  status: string;
  started_at: number;
  duration_ms: number;
  done_steps?: number;
  total_steps?: number;
  silent_ms?: number;
  /** Of a run without an outcome. */
  holds_lock?: boolean;
  deployment_id: string | null;
  error: string | null;
}

export interface History {
  runs: Run[];
  /** The `before` of the following page. */
  next: string | null;
  kinds: string[];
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
  errorCode?: string | null;
  errorNotes?: string[];
  errorHint?: string | null;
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
