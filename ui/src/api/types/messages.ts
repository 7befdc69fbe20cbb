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
