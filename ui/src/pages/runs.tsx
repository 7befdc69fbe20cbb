import { type Answer, useApi } from "../api/hooks";
import { child } from "../api/store";
import type { History, Run } from "../api/types";
import { Ago, Card, Page, Status, Tag } from "../components/basics";
import { choice, Filter, Tabs } from "../components/controls";
import { Empty, Loaded } from "../components/states";
import { Table } from "../components/table";
import { duration, UNKNOWN, words } from "../format";
import { link, param } from "../router";

const STATUSES = [
  "running",
  "succeeded",
  "failed",
  "cancelled",
  "killed",
  "unresponsive",
  "presumed_failed",
];

export const commandOf = (run: Run) => run.display_command || `stb ${run.command}`;

/** A build that was refused had chosen an id, but staged nothing under it. */
const deploymentOf = (run: Run) =>
  run.command === "build" && run.done_steps === 0 ? null : run.deployment_id;

export function RunStatus({ of }: { of: Run }) {
  const look = of.status === "killed" ? "failed" : of.status;
  return <Status of={look} label={words(of.status)} title={of.error ?? undefined} />;
}

export function stepsOf(run: Run): string {
  if (!run.total_steps) return UNKNOWN;
  const done = run.done_steps ?? 0;
  return `${done} of ${run.status === "succeeded" ? done : Math.max(done, run.total_steps)}`;
}

function useHistory(filter: object): Answer<History> {
  return useApi<History>("history", {
    body: filter,
    renewOn: `${child.value?.run_ids} ${child.value?.is_running}`,
    every: (data) => (data?.runs.some((run) => run.status === "running") ? 2000 : 10_000),
  });
}

/** The latest that were not checks, newest first. */
export function useRuns(): Answer<Run[]> {
  const answer = useHistory({ group: "changes", limit: 10 });
  return { ...answer, data: answer.data?.runs };
}

export function RunTable({ of, isFiltered }: { of: Run[]; isFiltered?: boolean }) {
  const none = (
    <Empty title="Nothing has run yet">
      <a href="/plan">Plan the first build</a>
    </Empty>
  );
  return (
    <Table
      rows={of}
      keyOf={(run) => run.id}
      empty={isFiltered ? undefined : none}
      columns={[
        {
          title: "Status",
          cell: (run) => <RunStatus of={run} />,
        },
        {
          title: "Command",
          look: "code wide",
          cell: (run) => (
            <>
              <a href={link(["runs", run.id])}>{commandOf(run)}</a> {run.check_name}{" "}
              {run.mode === "scheduled" && <Tag>scheduled</Tag>}
            </>
          ),
        },
        {
          title: of.some(deploymentOf) ? "Deployment" : "",
          look: "code",
          cell: (run) => {
            const id = deploymentOf(run);
            return id && <a href={link(["deployments", id])}>{id}</a>;
          },
        },
        { title: "Started", look: "number", cell: (run) => <Ago at={run.started_at} /> },
        { title: "Duration", look: "number", cell: (run) => duration(run.duration_ms) },
        { title: "Steps", look: "number", cell: stepsOf },
      ]}
    />
  );
}

const GROUPS = { changes: "Changes", checks: "Checks", all: "Everything" };

/** A kind says more than a group, so it goes first. */
function filterInAddress() {
  const [group, kind] = [choice("show", GROUPS), param("kind")];
  return {
    group: kind || group === "all" ? null : group,
    kind: kind || null,
    status: param("status") || null,
  };
}

export function Runs() {
  const filter = filterInAddress();
  // A place in one list means nothing in another, so the address says which list it is in.
  const list = Object.values(filter).join();
  const before = (param("list") === list && param("before")) || null;
  const answer = useHistory({ ...filter, before });
  const kinds = new Set([...(answer.data?.kinds ?? []), ...(filter.kind ? [filter.kind] : [])]);
  const pageAt = (before: string | null) =>
    link(["runs"], {
      show: param("show"),
      kind: filter.kind,
      status: filter.status,
      before,
      list: before && list,
    });
  return (
    <Page
      title="Runs"
      actions={
        <>
          {!filter.kind && <Tabs name="show" of={GROUPS} look="segments" />}
          <Filter name="status" all="Any status" options={STATUSES} label={words} />
          <Filter name="kind" all="Any kind" options={[...kinds].sort()} />
        </>
      }
    >
      <Card>
        <Loaded from={answer}>
          {({ runs }) => <RunTable isFiltered={kinds.size > 0} of={runs} />}
        </Loaded>
      </Card>
      <nav class="row" aria-label="Pages">
        {before && (
          <a class="button" href={pageAt(null)}>
            Newest
          </a>
        )}
        <span class="spacer" />
        {answer.data?.next && (
          <a class="button" href={pageAt(answer.data.next)}>
            Older
          </a>
        )}
      </nav>
    </Page>
  );
}
