import { useEffect, useState } from "preact/hooks";
import { finding } from "../api/client";
import { type Answer, ownCommands, useAction, useApi, useNewSnapshotIf } from "../api/hooks";
import { child, warehouse } from "../api/store";
import type { Child, Progress, Run, RunDetail, RunEvent } from "../api/types";
import { Ago, Card, Meter, Page, Stat, Status } from "../components/basics";
import { Text } from "../components/code";
import { Empty, Findings, Loaded, Loading, NotFound, Notice } from "../components/states";
import { bytes, count, duration, span, time } from "../format";
import { scopeDrawing } from "../graph/drawings";
import { Graph } from "../graph/graph";
import { go, link, param } from "../router";
import { commandOf, RunStatus, stepsOf } from "./runs";
import { type Step, stepsFrom, Timeline } from "./timeline";

const PARENT: [string, string] = ["Runs", "/runs"];
const KILLED = 137;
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
      <button
        type="button"
        disabled={of.is_cancelled}
        onClick={() => action.run("child/cancel", { number: of.number })}
      >
        {of.is_cancelled ? "Cancelling…" : "Cancel run"}
      </button>
      {of.can_be_killed && (
        <button
          type="button"
          class="danger"
          onClick={() => action.run("child/kill", { number: of.number })}
        >
          Force stop
        </button>
      )}
    </>
  );
}

function Output({ of }: { of: Child }) {
  if (!of.errors) return null;
  return (
    <Card title="Output">
      <Text of={of.errors.trim()} />
    </Card>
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
      {of.exit_code === KILLED && (
        <Notice tone="warn">It was killed before it recorded anything.</Notice>
      )}
      <Output of={of} />
      {of.is_running ? <Loading /> : <p class="dim">It ended with exit code {of.exit_code}.</p>}
    </Page>
  );
}

/** The command with the address's number, or else the latest. */
function Current() {
  const wanted = Number(param("number")) || child.value?.number;
  const own = ownCommands().find((command) => command.number === wanted);
  const id = own?.run_ids.at(-1);
  useEffect(() => {
    if (id) go(link(["runs", id], { plan: param("plan") }), true);
  }, [id]);
  if (own) return <Unrecorded of={own} />;
  if (wanted && wanted > (child.value?.number ?? 0)) return <Loading />;
  return (
    <Page title="Current run" parent={PARENT}>
      <Empty title={wanted ? "That run has ended" : "This server has started nothing"} />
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

/** Its error, with the notes that say what it left behind. */
function Ending({ run, end }: { run: Run; end?: RunEvent }) {
  if (!run.error) return null;
  const error = finding(run.error, {
    severity: run.status === "cancelled" ? "warning" : "error",
    code: end?.errorCode ?? null,
    notes: end?.errorNotes?.map((message) => ({ message, file: null, line: null })) ?? [],
    hint: end?.errorHint ?? null,
  });
  return <Findings of={[error]} />;
}

/** A run without an outcome. Only one that holds the lock leaves anything to unlock. */
function Silence({ run }: { run: Run }) {
  if (isOver(run) || run.status === "running") return null;
  const isKilled = run.status === "killed";
  return (
    <Notice tone="warn">
      {isKilled
        ? "Its process is gone and recorded no outcome, as after kill -9 or a crash. "
        : `It has given no sign of life for ${span(run.silent_ms ?? 0)}. `}
      {run.holds_lock ? (
        <>
          It still holds the lock. If{" "}
          {isKilled ? "its guardian does not release that" : "its process is gone"},{" "}
          <code>stb unlock</code> cleans up after it.
        </>
      ) : (
        <>
          It holds no lock, so there is nothing to unlock.{" "}
          {run.command === "build" && (
            <>
              <a href="/plan">Plan</a> shows whether it left models unfinished.
            </>
          )}
        </>
      )}
    </Notice>
  );
}

/** What a build has staged, or left half built; or what another command was about. */
function DeploymentOf({ run }: { run: Run }) {
  const id = run.deployment_id;
  const state = warehouse.value?.inventory.deployments.find((it) => it.deployment_id === id)?.state;
  const isBuild = run.command === "build";
  const isStaged = isBuild && run.status === "succeeded";
  if (!id || (isBuild && !isStaged && (state !== "incomplete" || run.status === "running")))
    return null;
  return (
    <Notice
      tone="info"
      action={
        <a class={isStaged ? "button primary" : "button"} href={link(["deployments", id])}>
          {isStaged ? "Review it" : "Open it"}
        </a>
      }
    >
      {isStaged ? "It staged" : isBuild ? "It did not complete" : "It concerns"} deployment{" "}
      <code>{id}</code>.
    </Notice>
  );
}

function Standing({ run, own, end }: { run: Run; own: Child | null; end?: RunEvent }) {
  const other = own?.run_ids.find((id) => id !== run.id);
  return (
    <>
      {!own?.errors && <Ending run={run} end={end} />}
      <Silence run={run} />
      {run.status === "running" && !own && (
        <Notice tone="info">You can watch this run here, but you cannot stop it.</Notice>
      )}
      <DeploymentOf run={run} />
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
      <Standing run={run} own={own} end={events.find(({ event }) => event === "run_completed")} />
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

/** A build that was refused leads back to the page that started it, which shows the new plan. */
function useWayBackToPlan(own: Child | null): void {
  const plan = own?.is_outdated && !own.is_running && param("plan");
  useEffect(() => {
    if (plan)
      go(
        link(["plan"], { ...Object.fromEntries(new URLSearchParams(plan)), outdated: true }),
        true,
      );
  }, [plan]);
}

function Recorded({ id }: { id: string }) {
  const own = ownCommands().find((command) => command.run_ids.includes(id)) ?? null;
  useWayBackToPlan(own);
  const answer = useRun(id, own);
  const run = answer.data?.run;
  useNewSnapshotIf(run?.holds_lock === false && warehouse.value?.lock?.run_id === id);
  if (!run && own) return <Unrecorded of={own} />;
  if (!run && answer.failure?.status === 404) return <NotFound what="run" name={id} />;
  return (
    <Page
      title={run ? commandOf(run) : "Run"}
      parent={PARENT}
      tags={
        run && (
          <>
            {run.check_name && <code>{run.check_name}</code>}
            <RunStatus of={run} />
          </>
        )
      }
      actions={own && <StopButtons of={own} />}
    >
      <Loaded from={answer}>{(detail) => <Body of={detail} own={own} />}</Loaded>
    </Page>
  );
}

export function RunPage({ name }: { name: string }) {
  return name === "current" ? <Current /> : <Recorded key={name} id={name} />;
}
