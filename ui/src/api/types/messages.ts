import type { Whole } from "./common";

/** What tells one row of a landing table from the others. */
export interface MessagePlace {
  topic: string;
  partition: number;
  offset: Whole;
  record: string;
}

export interface MessageFacts extends MessagePlace {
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
