import type { Column, Finding } from "./common";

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
