import type { Whole } from "./common";

export interface DeadLetters {
  models: { model_name: string; rows: number; last_quarantined_at: string }[];
  letters: {
    quarantined_at: string;
    failed_columns: string[];
    payload: string;
    kafka_partition: number | null;
    kafka_offset: Whole | null;
  }[];
}
