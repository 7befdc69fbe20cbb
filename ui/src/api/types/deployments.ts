import type { Cell, Column, Finding } from "./common";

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

/** The digest goes back as `approved`. It is null for what cannot be done. */
export interface Previewed {
  digest: string | null;
}

export interface Rebinding extends Previewed {
  deployment_id: string | null;
  switches: { name: string; from: string | null; to: string | null }[];
  findings: Finding[];
}

export interface DeploymentDetail {
  deployment: Deployment;
  models: string[];
  /** The relations that the stable views point at. */
  published: string[];
  promotion: Rebinding;
  rollback: Rebinding;
}

export interface CleanUpPreview extends Previewed {
  candidates: { deployment_id: string; deletable: boolean; reason: string }[];
  leftover_views: string[];
  expired_kept_tables: string[];
  findings: Finding[];
}

export type Grade = "ready" | "caution" | "not_ready";

export interface StagedAudit {
  name: string;
  status: string;
  error_message: string | null;
  failing_row_count: number;
  missing_relation_names: string[];
  sample_column_names: string[];
  sample_rows: Cell[][];
}

export interface Assessment {
  at: number;
  assessment: Grade;
  flaw: string | null;
  root_results: { name: string; assessment: Grade; reason: string }[];
  quality_check_results: StagedAudit[];
  history_losses: string[];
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

export interface DeploymentDiff {
  at: number;
  relations: RelationDiff[];
  stored_rows: Record<string, number | null>;
}
