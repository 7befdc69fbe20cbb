import { useApi } from "../api/hooks";
import type { Highlighted, Run, RunEvent } from "../api/types";
import { Card, Status } from "../components/basics";
import { Sql } from "../components/code";
import { choice, Tabs } from "../components/controls";
import { Empty, Loaded, Notice } from "../components/states";
import { Opener, Table } from "../components/table";
import { count, duration } from "../format";
import { param } from "../router";

/** A statement or an audit, from the events of its start and its end. */
export interface Step {
  key: string;
  name: string;
  start: RunEvent;
  /** The latest, of a replay that goes in chunks. */
  progress?: RunEvent;
  end?: RunEvent;
}

export function stepsFrom(events: RunEvent[]): Step[] {
  const steps = new Map<string, Step>();
  for (const event of events) {
    const key = String(event.statementSequence ?? event.name);
    const step = steps.get(key);
    if (event.event === "statement_started" || event.event === "audit_started")
      steps.set(key, { key, name: event.name ?? event.stepId ?? "", start: event });
    else if (step && event.event === "statement_progress") step.progress = event;
    else if (step) step.end = event;
  }
  return [...steps.values()];
}

function statusOf(step: Step, run: Run): string {
  if (!step.end) return run.status === "running" ? "running" : "unknown";
  if (step.end.errorMessage && run.status === "cancelled") return "cancelled";
  return step.end.status ?? (step.end.errorMessage ? "failed" : "succeeded");
}

function lengthOf(step: Step, run: Run): number | null {
  if (step.end) return step.end.elapsedMs ?? step.end.at - step.start.at;
  return run.status === "running"
    ? Math.max(run.started_at + run.duration_ms - step.start.at, 0)
    : null;
}

function Bar({ step, run }: { step: Step; run: Run }) {
  const share = (milliseconds: number) =>
    `${Math.min((100 * milliseconds) / Math.max(run.duration_ms, 1), 100)}%`;
  const tone =
    statusOf(step, run) === "failed" ? "bad" : step.start.phase === "replay" ? "info" : "plain";
  return (
    <div class="track">
      <i
        class={tone}
        style={{
          left: share(step.start.at - run.started_at),
          width: share(lengthOf(step, run) ?? 0),
        }}
      />
    </div>
  );
}

function Statement({ step, run }: { step: Step; run: Run }) {
  const sequence = step.start.statementSequence;
  const answer = useApi<{ sql: Highlighted }>(sequence ? `runs/${run.id}/statement` : null, {
    body: { sequence },
  });
  return (
    <>
      {step.end?.errorMessage && <Notice tone="bad">{step.end.errorMessage}</Notice>}
      {sequence ? (
        <Loaded from={answer}>{({ sql }) => <Sql of={sql} />}</Loaded>
      ) : (
        <a href="/quality">The result is under Quality</a>
      )}
      {step.start.queryId && <small class="dim">Query id {step.start.queryId}</small>}
    </>
  );
}

const ORDERS = { newest: "Newest first", oldest: "In order", slowest: "Slowest first" };

export function Timeline({ run, steps }: { run: Run; steps: Step[] }) {
  const order = choice("order", ORDERS);
  const rows =
    order === "oldest"
      ? steps
      : order === "newest"
        ? steps.toReversed()
        : steps.toSorted((a, b) => (lengthOf(b, run) ?? 0) - (lengthOf(a, run) ?? 0));
  return (
    <Card title="Timeline" actions={<Tabs name="order" of={ORDERS} look="segments" />}>
      <Table
        rows={rows}
        keyOf={(step) => step.key}
        empty={<Empty title="It has sent no statement" />}
        detail={(step) => param("step") === step.key && <Statement step={step} run={run} />}
        columns={[
          {
            title: "Step",
            look: "code",
            cell: (step) => (
              <Opener name="step" value={step.key}>
                {step.name}
              </Opener>
            ),
          },
          { title: "Phase", cell: (step) => <span class="dim">{step.start.phase}</span> },
          { title: "Status", cell: (step) => <Status of={statusOf(step, run)} /> },
          { title: "", look: "wide", cell: (step) => <Bar step={step} run={run} /> },
          {
            title: "Rows",
            look: "number",
            cell: (step) => (step.end?.writtenRows ? count(step.end.writtenRows) : ""),
          },
          { title: "Time", look: "number", cell: (step) => duration(lengthOf(step, run)) },
        ]}
      />
    </Card>
  );
}
