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
/** An integer that may need 64 bits or more. It is text if a number would round it. */
export type Whole = number | string;
export type Cell = string | number | boolean | null;
export type Mode = "direct" | "virtual";

export interface Column {
  name: string;
  type: string;
  storage?: string;
  description?: string | null;
}

export interface Connection {
  is_up: boolean;
  address: string | null;
  findings: Finding[];
}

export interface Pulse {
  token: string;
  tool_version: string;
  documents: Record<string, { version: number; age_ms: number }>;
}
