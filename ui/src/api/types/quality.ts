import type { Cell } from "./common";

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

export interface Scheduler {
  state: string;
  held_because: string | null;
  last_error: string | null;
  audits: { name: string; state: string; due_at: string | null }[];
}
