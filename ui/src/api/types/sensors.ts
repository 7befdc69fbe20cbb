import type { Finding } from "./common";

export interface Sensor {
  name: string;
  description: string | null;
  file: string;
  line: number;
  /** Null for a polling sensor. */
  on: "AuditCompleted" | "RunCompleted" | null;
  runs_by_default: boolean;
  timeout_ms: number;
  interval_ms: number;
  max_attempts: number;
  backoff_ms: number;
  maximum_age_ms: number;
  targets: string[] | null;
  triggers: string[] | null;
  providers: string[];
  obstacle: string | null;
}

export interface Sensors {
  is_enabled: boolean;
  target: string;
  sensors: Sensor[];
  /** Of loading the files. */
  findings: Finding[];
  state: "off" | "no_database" | "standing_by" | "dispatching" | "backing_off";
  /** Of the last pass, and by sensor of its last turn. */
  troubles: Finding[];
  held_up: Record<string, Finding[]>;
}

export interface Tick {
  id: string;
  event_id: string | null;
  attempt: number;
  status: "started" | "succeeded" | "skipped" | "failed" | "dead_lettered";
  started: number;
  completed: number | null;
  error_message: string | null;
  skip_reason: string | null;
  cursor: string | null;
}

export interface SensorState {
  is_running: boolean;
  is_overridden: boolean;
  dead_letters: number;
  last_tick: Tick | null;
}

export interface SensorLetter {
  event_id: string;
  attempts: number;
  since: number;
  error_message: string | null;
}

export interface SensorHistory {
  ticks: Tick[];
  has_more: boolean;
  dead_letters: SensorLetter[];
  steps: { event_id: string; key: string; is_done: boolean }[];
  events: Record<string, { subject: string; outcome: string; run: string }>;
}
