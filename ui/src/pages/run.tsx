import { useEffect, useState } from "preact/hooks";
import { type Answer, useAction, useApi } from "../api/hooks";
import { child } from "../api/store";
import type { Child, Progress, Run, RunDetail, RunEvent } from "../api/types";
import { Ago, Card, Meter, Page, Stat, Status } from "../components/basics";
import { Text } from "../components/code";
import { Empty, Loaded, Loading, NotFound, Notice } from "../components/states";
import { bytes, count, duration, sentence, span, time } from "../format";
import { scopeDrawing } from "../graph/drawings";
import { Graph } from "../graph/graph";
import { go, link, param } from "../router";
import { commandOf, stepsOf } from "./runs";
import { type Step, stepsFrom, Timeline } from "./timeline";

const PARENT: [string, string] = ["Runs", "/runs"];
const isOver = (run: Run | undefined) =>
  ["succeeded", "failed", "cancelled"].includes(run?.status ?? "");

/** Asks only for the events that it does not have yet. */
function useRun(id: string, own: Child | null): Answer<RunDetail> {
  const [events] = useState<RunEvent[]>([]);
  const [body] = useState({ after: 0 });
  const answer = useApi<RunDetail>(`runs/${encodeURIComponent(id)}`, {
    body,
    bodyIsCursor: true,
    renewOn: own?.is_running,
    every: (data) =>
      isOver(data?.run) || (!data && !own?.is_running)
        ? undefined
        : !data || data.run.status === "running"
          ? 700
          : 5000,
  });
  for (const event of answer.data?.events ?? []) {
    if (event.sequence <= body.after) continue;
    events.push(event);
    body.after = event.sequence;
  }
  return { ...answer, data: answer.data && { ...answer.data, events } };
}

function StopButtons({ of }: { of: Child }) {
  const action = useAction();
  if (!of.is_running) return null;
  return (
    <>
      <button type="button" disabled={of.is_cancelled} onClick={() => action.run("child/cancel")}>
        {of.is_cancelled ? "Cancelling…" : "Cancel run"}
      </button>
      {of.can_be_killed && (
        <button type="button" class="danger" onClick={() => action.run("child/kill")}>
          Force stop
        </button>
      )}
    </>
  );
}

function Output({ of }: { of: Child }) {
  return (
    <>
      {of.exit_code === 137 && (
        <Notice tone="warn">
          It was killed, so it recorded no outcome. Its guardian cleans up.
        </Notice>
      )}
      {of.errors && (
        <Card title="Output">
          <Text of={of.errors.trim()} />
        </Card>
      )}
    </>
  );
}

/** The server's own command, for as long as the warehouse has no record of it. */
function Unrecorded({ of }: { of: Child }) {
  const outcome = of.is_running
    ? "running"
    : of.exit_code === 0
      ? "succeeded"
      : of.is_cancelled
        ? "cancelled"
        : "failed";
  return (
    <Page
      title={of.command}
      parent={PARENT}
      tags={<Status of={outcome} />}
      actions={<StopButtons of={of} />}
    >
      <Output of={of} />
      {of.is_running ? <Loading /> : <p class="dim">It ended with exit code {of.exit_code}.</p>}
    </Page>
  );
}

function Current() {
  const latest = child.value;
  const isStarted = latest !== null && latest.number >= Number(param("number"));
  const id = isStarted ? latest.run_ids.at(-1) : undefined;
  useEffect(() => {
    if (id) go(link(["runs", id]), true);
  }, [id]);
  if (isStarted) return <Unrecorded of={latest} />;
  return param("number") ? (
    <Loading />
  ) : (
    <Page title="Current run" parent={PARENT}>
      <Empty title="This server has started nothing" />
    </Page>
  );
}

/** The server knows only of the chunk that it is reading, so the run's own figures come first. */
function rowsDone(step: Step | undefined, statement: Progress | null) {
  const { completedRows = 0, totalRows, etaMs } = (!step?.end && step?.progress) || {};
  if (totalRows)
    return {
      share: completedRows / totalRows,
      text: `${count(completedRows)} of ${count(totalRows)} rows${etaMs ? ` · about ${span(etaMs)} to go` : ""}`,
    };
  if (!statement?.total_rows) return null;
  return {
    share: statement.read_rows / statement.total_rows,
    text: `${count(statement.read_rows)} of about ${count(statement.total_rows)} rows read · ${count(statement.written_rows)} written · ${bytes(statement.memory)}`,
  };
}

function Underway({ run, step, progress }: { run: Run; step?: Step; progress: Progress | null }) {
  const rows = rowsDone(step, progress);
  return (
    <Card>
      <div class="stack tight padded">
        <div class="row">
          <code>{step?.name ?? "starting"}</code>
          <span class="spacer" />
          {rows && <span class="dim">{rows.text}</span>}
        </div>
        <Meter
          label={rows ? "Replay progress" : "Steps done"}
          share={rows ? rows.share : (run.done_steps ?? 0) / (run.total_steps || 1)}
        />
      </div>
    </Card>
  );
}

function Standing({ run, own }: { run: Run; own: Child | null }) {
  const other = own?.run_ids.find((id) => id !== run.id);
  const isStaged = run.command === "build" && run.status === "succeeded" && run.deployment_id;
  return (
    <>
      {run.error && !own?.errors && (
        <Notice tone={run.status === "cancelled" ? "warn" : "bad"}>{sentence(run.error)}</Notice>
      )}
      {(run.status === "unresponsive" || run.status === "presumed_failed") && (
        <Notice tone="warn">
          It has given no sign of life for {span(run.silent_ms ?? 0)}. If its process is gone,{" "}
          <code>stb unlock</code> cleans up after it.
        </Notice>
      )}
      {run.status === "running" && !own && (
        <Notice tone="info">
          It was started elsewhere, so it can be watched here but not stopped.
        </Notice>
      )}
      {isStaged && (
        <Notice
          tone="info"
          action={
            <a class="button primary" href={link(["deployments", isStaged])}>
              Review it
            </a>
          }
        >
          It staged deployment <code>{isStaged}</code>.
        </Notice>
      )}
      {other && (
        <Notice tone="info">
          This build has two phases. <a href={link(["runs", other])}>See the other one</a>
        </Notice>
      )}
    </>
  );
}

function Body({ of, own }: { of: RunDetail; own: Child | null }) {
  const { run, events, progress } = of;
  const steps = stepsFrom(events);
  const { startupTimings, executedLogicalIds = [] } = events[0] ?? {};
  const scope = scopeDrawing(executedLogicalIds.map((id) => id.replace("model:", "")));
  return (
    <>
      <Standing run={run} own={own} />
      {own && <Output of={own} />}
      <div class="stats">
        <Stat label="Started" value={<Ago at={run.started_at} />} note={time(run.started_at)} />
        <Stat label="Duration" value={duration(run.duration_ms)} />
        <Stat label="Steps" value={stepsOf(run)} />
        {startupTimings && (
          <Stat
            label="Start-up"
            value={duration(startupTimings.compileMs + startupTimings.planningMs)}
            note={`compile ${duration(startupTimings.compileMs)}, plan ${duration(startupTimings.planningMs)}`}
          />
        )}
      </div>
      {run.status === "running" && <Underway run={run} step={steps.at(-1)} progress={progress} />}
      {scope.nodes.length > 0 && (
        <Card>
          <Graph of={scope} />
        </Card>
      )}
      <Timeline run={run} steps={steps} />
    </>
  );
}

function Recorded({ id }: { id: string }) {
  const own = child.value?.run_ids.includes(id) ? child.value : null;
  const answer = useRun(id, own);
  const run = answer.data?.run;
  if (!run && own) return <Unrecorded of={own} />;
  if (!run && answer.failure?.status === 404) return <NotFound what="run" name={id} />;
  return (
    <Page
      title={run ? commandOf(run) : "Run"}
      parent={PARENT}
      tags={run && <Status of={run.status} />}
      actions={own && <StopButtons of={own} />}
    >
      <Loaded from={answer}>{(detail) => <Body of={detail} own={own} />}</Loaded>
    </Page>
  );
}

export function RunPage({ name }: { name: string }) {
  return name === "current" ? <Current /> : <Recorded id={name} />;
}
