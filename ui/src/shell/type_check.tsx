// What ClickHouse's analyzer made of the files as they were last saved.
import { computed } from "@preact/signals";
import { compile, types } from "../api/store";
import type { Finding, TypeCheck } from "../api/types";
import { Status } from "../components/basics";
import { Findings } from "../components/states";
import { counted } from "../format";

/** Only a verdict on the newest compile counts. */
const current = computed(() =>
  compile.value?.ok && types.value?.compile_number === compile.value.number ? types.value : null,
);

const state = computed(
  (): TypeCheck["state"] =>
    current.value?.state ?? (compile.value?.ok === false ? "not_checked" : "checking"),
);

const LOOKS: Record<TypeCheck["state"], [look: string, label: string]> = {
  checking: ["running", "checking"],
  passed: ["passed", "passed"],
  partial: ["unknown", "partly checked"],
  failed: ["failed", "failed"],
  not_checked: ["warning", "not checked"],
};

function note(): string {
  if (compile.value?.ok === false) return "until the project compiles";
  const { error_count: errors = 0, skipped_count: skips = 0 } = current.value ?? {};
  if (state.value === "failed") return `with ${counted(errors, "error")}`;
  return state.value === "partial" ? `with no errors, and ${skips} skipped` : "";
}

export function TypeCheckFact() {
  const [look, label] = LOOKS[state.value];
  return (
    <>
      <Status of={look} label={label} /> <span class="dim">{note()}</span>
    </>
  );
}

/** For the header, which is silent once the check has found no error. */
export function TypeCheckMark() {
  if (compile.value?.ok !== true || ["passed", "partial"].includes(state.value)) return null;
  const [look, label] = LOOKS[state.value];
  return (
    <a href="/status">
      <Status of={look} label={`types: ${label}`} />
    </a>
  );
}

/** What was left unchecked, and why. */
export function typeCheckRemarks(): Finding[] {
  const { findings = [], skipped = [] } = current.value ?? {};
  return state.value === "not_checked" ? [...findings, ...skipped] : skipped;
}

export function TypeErrors() {
  const outcome = current.value;
  if (outcome?.state !== "failed") return null;
  return (
    <section class="alerts bounded" aria-label="Type errors">
      <p>
        <strong>The type check found {counted(outcome.error_count, "error")}.</strong>{" "}
        <span class="dim">The project compiles, but ClickHouse would refuse this.</span>
      </p>
      <Findings of={outcome.findings} />
    </section>
  );
}
