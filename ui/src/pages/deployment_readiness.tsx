// Whether a deployment is fit to promote: what `stb deployment audit` finds.
import { useState } from "preact/hooks";
import { type Answer, useApi } from "../api/hooks";
import { compile, revision } from "../api/store";
import type { Assessment, Grade, StagedAudit } from "../api/types";
import { Ago, Card, Status, Tag } from "../components/basics";
import { Notice } from "../components/states";
import { Rows, Table } from "../components/table";
import { count, counted, sentence, words } from "../format";

export interface Readiness extends Answer<Assessment> {
  /** Judges it anew. Only what a person asks for is recorded as a run. */
  renew: (record: boolean) => void;
}

/** It is judged once `isWanted` or renewed, and again when the project changes. */
export function useReadiness(id: string, isWanted: boolean): Readiness {
  const files = `${revision.value} ${compile.value?.ok}`;
  const [asked, setAsked] = useState({ round: 0, record: false, files });
  const path = isWanted || asked.round > 0 ? `deployments/${id}/audit` : null;
  const answer = useApi<Assessment>(path, {
    body: { record: asked.record && asked.files === files },
    resetOn: [asked.round, files],
  });
  return { ...answer, renew: (record) => setAsked({ round: asked.round + 1, record, files }) };
}

const TONES = { ready: "good", caution: "warn", not_ready: "bad" } as const;

export function GradeTag({ of }: { of: Grade }) {
  return <Tag tone={TONES[of]}>{words(of)}</Tag>;
}

function auditConcern(audit: StagedAudit): string | null {
  if (audit.status === "passed") return null;
  if (audit.error_message) return `could not be run: ${audit.error_message}`;
  if (audit.failing_row_count > 0) return `fails on ${counted(audit.failing_row_count, "row")}`;
  const missing = audit.missing_relation_names;
  return missing.length > 0 ? `was not run, for want of ${missing.join(", ")}` : "was not run";
}

function concerns(of: Assessment): string[] {
  return [
    ...(of.flaw ? [of.flaw] : []),
    ...of.quality_check_results
      .filter(auditConcern)
      .map((audit) => `Audit ${audit.name} ${auditConcern(audit)}`),
    ...of.root_results
      .filter((root) => root.assessment !== "ready")
      .map((root) => `Table ${root.name}: ${root.reason}`),
    ...of.history_losses,
  ];
}

function tally(audits: StagedAudit[]): string {
  const passed = audits.filter((audit) => audit.status === "passed").length;
  return audits.length === 0
    ? "No audit reads its tables."
    : `${passed} of ${counted(audits.length, "audit")} passed.`;
}

const HEADLINES = {
  ready: "It is ready to promote.",
  caution: "Promote it with caution.",
  not_ready: "It is not ready to promote.",
};

export function Verdict({ of }: { of: Readiness }) {
  if (of.failure)
    return <Notice tone="warn">Its readiness is unknown: {of.failure.message}.</Notice>;
  if (!of.data) return <Notice tone="info">Judging whether it is ready…</Notice>;
  const [grade, lines] = [of.data.assessment, concerns(of.data)];
  return (
    <Notice tone={grade === "not_ready" ? "bad" : lines.length > 0 ? "warn" : "info"}>
      <p>
        <strong>{HEADLINES[grade]}</strong> {tally(of.data.quality_check_results)}
      </p>
      {lines.map((line) => (
        <p key={line}>{sentence(line)}.</p>
      ))}
    </Notice>
  );
}

function Results({ of }: { of: Assessment }) {
  return (
    <>
      {of.root_results.length > 0 && (
        <Table
          rows={of.root_results}
          columns={[
            { title: "Root table", look: "code", cell: (root) => root.name },
            { title: "Assessment", cell: (root) => <GradeTag of={root.assessment} /> },
            { title: "Because", look: "wide", cell: (root) => root.reason },
          ]}
        />
      )}
      {of.quality_check_results.length > 0 && (
        <Table
          rows={of.quality_check_results}
          detail={(audit) =>
            audit.sample_rows.length > 0 && (
              <Rows names={audit.sample_column_names} rows={audit.sample_rows} />
            )
          }
          columns={[
            { title: "Audit", look: "code wide", cell: (audit) => audit.name },
            { title: "Result", cell: (audit) => <Status of={audit.status} /> },
            {
              title: "Failing rows",
              look: "number",
              cell: (audit) =>
                count(
                  audit.status === "deferred" || audit.error_message
                    ? null
                    : audit.failing_row_count,
                ),
            },
          ]}
        />
      )}
    </>
  );
}

export function ReadinessCard({ of }: { of: Readiness }) {
  return (
    <Card
      title="Readiness"
      actions={
        <>
          {of.data && (
            <small class="dim">
              Judged <Ago at={of.data.at} />
            </small>
          )}
          <button type="button" disabled={of.isLoading} onClick={() => of.renew(true)}>
            Audit again
          </button>
        </>
      }
    >
      <div class="padded">
        <Verdict of={of} />
      </div>
      {of.data && <Results of={of.data} />}
    </Card>
  );
}
