import { signal } from "@preact/signals";
import { Play, ShieldCheck } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { api, asFailure, type Failure } from "../api/client";
import { useApi } from "../api/hooks";
import { compile, hurry, revision, scheduler, warehouse } from "../api/store";
import type { CheckResult, Highlighted } from "../api/types";
import { Ago, Card, Links, Page, Stat, Status, Tag } from "../components/basics";
import { Sql } from "../components/code";
import { Filter, SearchBox } from "../components/controls";
import { Empty, Findings, Loaded, Notice } from "../components/states";
import { Opener, Rows, Table } from "../components/table";
import { type CheckState, checks, isFailing, nodeLink } from "../facts";
import { counted, fromUtc, matches, sentence, span, time, words } from "../format";
import { param, setParams } from "../router";

/** The keys of the checks that wait for their turn; the first is running. */
const queue = signal<string[]>([]);
const refusal = signal<Failure | null>(null);

/** What was run from here, until a later result or compile. Not all of it can be recorded. */
const results = signal(
  new Map<string, { result: CheckResult; revision: number; after?: string }>(),
);

/** With errors in the files, a run would be one of the last version that compiled. */
const canRun = () => queue.value.length === 0 && compile.value?.ok === true;

async function runInTurn(list: CheckState[]): Promise<void> {
  refusal.value = null;
  queue.value = list.map((check) => check.key);
  try {
    for (const { key, kind, name, last } of list) {
      const asked = revision.value;
      const result = await api<CheckResult>("check/run", { kind, name });
      results.value = new Map(results.value).set(key, {
        result,
        revision: asked,
        after: last?.completed_at,
      });
      queue.value = queue.value.slice(1);
      hurry();
    }
  } catch (error) {
    refusal.value = asFailure(error);
  }
  queue.value = [];
}

function freshResult(check: CheckState): CheckResult | undefined {
  const entry = results.value.get(check.key);
  return entry?.revision === revision.value && entry.after === check.last?.completed_at
    ? entry.result
    : undefined;
}

function stateOf(check: CheckState): string {
  const turn = queue.value.indexOf(check.key);
  return turn === 0
    ? "running"
    : turn > 0
      ? "waiting"
      : (freshResult(check)?.status ?? check.state);
}

function Outcome({ of }: { of: CheckResult }) {
  const {
    failing_row_count: failing = 0,
    missing_relation_names: unbuilt = [],
    empty_model_names: empty = [],
  } = of;
  if (of.error_message) return <Notice tone="bad">{sentence(of.error_message)}</Notice>;
  return (
    <>
      {unbuilt.length > 0 && (
        <Notice tone="info">It waits until these are built: {unbuilt.join(", ")}.</Notice>
      )}
      {empty.length > 0 && (
        <Notice tone="info">It passed, but these have no rows: {empty.join(", ")}.</Notice>
      )}
      {failing > 0 && (
        <p>
          <strong>{counted(failing, "failing row")}</strong>
        </p>
      )}
      {failing > 0 && of.sample_rows && (
        <Rows names={of.sample_column_names ?? []} rows={of.sample_rows} />
      )}
      {of.differences?.map(({ label, column_names, missing, unexpected }) => (
        <Rows
          key={label}
          names={[label, "Times", ...(column_names.length > 0 ? column_names : ["Row"])]}
          rows={[
            ...missing.map((row) => ["missing", row.count, ...row.values]),
            ...unexpected.map((row) => ["unexpected", row.count, ...row.values]),
          ]}
        />
      ))}
    </>
  );
}

function CheckDetail({ of }: { of: CheckState }) {
  const answer = useApi<{ sql: Highlighted }>("check", {
    body: { kind: of.kind, name: of.name },
    renewOn: revision.value,
  });
  const result = freshResult(of) ?? of.last?.result;
  return (
    <>
      <p class="dim">
        {of.description} <code>{of.path}</code>
      </p>
      {result && <Outcome of={result} />}
      <Loaded from={answer}>{({ sql }) => <Sql of={sql} />}</Loaded>
    </>
  );
}

function Cadence({ of }: { of: CheckState }) {
  if (!of.every) return null;
  const turn = scheduler.value?.audits.find((audit) => audit.name === of.name);
  const next = turn?.due_at ? `Next at ${time(fromUtc(turn.due_at))}` : undefined;
  return (
    <span class="dim" title={next}>
      every {span(of.every * 1000)}
      {turn && `, ${words(turn.state)}`}
    </span>
  );
}

export function CheckTable({ of, empty }: { of: CheckState[]; empty?: ComponentChildren }) {
  return (
    <>
      <Findings of={refusal.value?.findings} />
      <Table
        rows={of}
        keyOf={(check) => check.key}
        empty={empty}
        detail={(check) => param("open") === check.key && <CheckDetail of={check} />}
        columns={[
          {
            title: "Check",
            look: "wide",
            order: (check) => check.name,
            cell: (check) => (
              <Opener name="open" value={check.key}>
                {check.name}
              </Opener>
            ),
          },
          { title: "State", order: stateOf, cell: (check) => <Status of={stateOf(check)} /> },
          {
            title: "Kind",
            cell: (check) => (
              <Tag>{check.severity === "warning" ? "audit, warns" : check.kind}</Tag>
            ),
          },
          { title: "Models", cell: (check) => <Links names={check.models} to={nodeLink} /> },
          { title: "", cell: (check) => <Cadence of={check} /> },
          {
            title: "Last run",
            look: "number",
            cell: (check) => <Ago at={fromUtc(check.last?.completed_at)} />,
          },
          {
            title: "",
            cell: (check) => (
              <button
                type="button"
                class="icon"
                title={`Run ${check.name}`}
                disabled={!canRun()}
                onClick={() => runInTurn([check])}
              >
                <Play />
              </button>
            ),
          },
        ]}
      />
    </>
  );
}

function SchedulerStat() {
  const state = scheduler.value;
  const off = "audit_scheduler.enabled turns it on";
  const note =
    state?.last_error ??
    state?.held_because ??
    (state?.state === "disabled" ? off : counted(state?.audits.length ?? 0, "audit"));
  return <Stat label="Audit scheduler" value={words(state?.state ?? "unknown")} note={note} />;
}

export function Quality() {
  // Alerts link to `?audit=NAME`.
  const linked = param("audit");
  useEffect(() => {
    if (linked) setParams({ audit: "", kind: "audit", q: linked, open: `audit:${linked}` });
  }, [linked]);
  const all = checks.value.map((check) => ({
    ...check,
    state: freshResult(check)?.status ?? check.state,
  }));
  const shown = all.filter(
    (check) =>
      matches(param("q"), check.name, ...check.models) &&
      [check.kind, ""].includes(param("kind")) &&
      [check.state, ""].includes(param("state")),
  );
  const [passed, warned, failed] = [
    all.filter((check) => check.state === "passed"),
    all.filter((check) => check.state === "warning"),
    all.filter(isFailing),
  ];
  const none = (
    <Empty icon={<ShieldCheck />} title="No tests or audits yet">
      They are <code>.sql</code> files in <code>tests/</code> and <code>audits/</code>, or audits in
      a model's header.
    </Empty>
  );
  const error = warehouse.value?.errors.checks;
  return (
    <Page
      title="Quality"
      actions={
        <>
          <SearchBox placeholder="Filter checks" />
          <Filter name="kind" all="Tests and audits" options={["test", "audit"]} />
          <Filter
            name="state"
            all="Any state"
            options={[...new Set(all.map((check) => check.state))].sort()}
            label={words}
          />
          <button
            type="button"
            class="primary"
            disabled={shown.length === 0 || !canRun()}
            onClick={() => runInTurn(shown)}
          >
            Run {counted(shown.length, "check")}
          </button>
        </>
      }
    >
      {compile.value?.ok === false && (
        <Notice tone="warn">
          These results are of earlier versions of the files. Nothing can be run until the project
          compiles.
        </Notice>
      )}
      {error && <Notice tone="warn">{sentence(error)}</Notice>}
      <div class="stats">
        <Stat label="Passing" value={passed.length} note={`of ${all.length}`} />
        <Stat
          label="Failing"
          value={failed.length}
          note={warned.length > 0 && `and ${counted(warned.length, "warning")}`}
        />
        <Stat
          label="Without a current result"
          value={all.length - passed.length - warned.length - failed.length}
        />
        <SchedulerStat />
      </div>
      <Card>
        <CheckTable of={shown} empty={all.length === 0 ? none : undefined} />
      </Card>
    </Page>
  );
}
