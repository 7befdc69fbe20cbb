// Promotion, rollback, discarding and clean-up: each is previewed, confirmed, and followed to its end.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { type Answer, type Command, useApi, useCommand, useNewSnapshotIf } from "../api/hooks";
import type { CleanUpPreview, DeploymentDetail, Previewed, Rebinding } from "../api/types";
import { Facts, Tag } from "../components/basics";
import { Text } from "../components/code";
import { Dialog } from "../components/dialog";
import { Empty, Findings, Loaded, Notice } from "../components/states";
import { Table } from "../components/table";
import { count, counted, UNKNOWN } from "../format";
import { type Readiness, Verdict } from "./deployment_readiness";

interface Proposal<T> {
  preview: Answer<T>;
  command: Command;
}

/** A preview stays as it was shown. It is made again only after its command has not succeeded. */
function useProposal<T>(path: string | null, body?: object): Proposal<T> {
  const command = useCommand();
  const [setbacks, setSetbacks] = useState(0);
  const hasFailed = Boolean(command.failure || command.ended?.exit_code || command.isForgotten);
  useEffect(() => {
    if (hasFailed) setSetbacks((before) => before + 1);
  }, [hasFailed]);
  useNewSnapshotIf(hasFailed);
  return { command, preview: useApi<T>(path, { body, resetOn: setbacks }) };
}

function Setback({ of: { command, preview } }: { of: Proposal<unknown> }) {
  const { ended, failure } = command;
  if (ended?.is_outdated)
    return (
      <Notice tone="warn">
        Nothing was changed, since it would no longer have done what was shown. This is what it
        would do now.
      </Notice>
    );
  if (command.isForgotten)
    return (
      <Notice tone="warn">
        It has ended. <a href="/runs">Runs</a> says how.
      </Notice>
    );
  if (ended?.exit_code)
    return (
      <>
        <Notice tone="bad">It did not succeed.</Notice>
        {ended.errors && <Text of={ended.errors.trim()} />}
      </>
    );
  return failure?.message === preview.failure?.message ? null : <Findings of={failure?.findings} />;
}

interface ConfirmProps {
  title: string;
  verb: string;
  proposal: Proposal<unknown>;
  path: string;
  body?: object;
  /** Of what is shown. Without one there is nothing to confirm. */
  digest?: string | null;
  isDestructive?: boolean;
  onClose: () => void;
  children: ComponentChildren;
}

function Confirm(props: ConfirmProps) {
  const { command } = props.proposal;
  const hasSucceeded = command.ended?.exit_code === 0;
  useEffect(() => {
    if (hasSucceeded) props.onClose();
  }, [hasSucceeded, props.onClose]);
  return (
    <Dialog label={props.title} look="wide" onClose={props.onClose}>
      <h2>{props.title}</h2>
      <Setback of={props.proposal} />
      {props.children}
      <footer class="row">
        <button type="button" onClick={props.onClose}>
          Close
        </button>
        <button
          type="button"
          class={props.isDestructive ? "danger" : "primary"}
          disabled={!props.digest || command.isBusy}
          onClick={() => command.run(props.path, { ...props.body, approved: props.digest })}
        >
          {command.isBusy ? "Working…" : props.verb}
        </button>
      </footer>
    </Dialog>
  );
}

const deploymentIn = (relation: string | null) =>
  relation?.slice(relation.lastIndexOf("__") + 2) ?? UNKNOWN;

export function Switches({ of }: { of: Rebinding }) {
  return (
    <>
      <Findings of={of.findings} />
      {of.switches.length > 0 && (
        <Table
          rows={of.switches}
          columns={[
            { title: "Stable view", look: "code", cell: (view) => view.name },
            {
              title: "Change",
              cell: (view) => (
                <Tag tone={!view.from ? "good" : !view.to ? "bad" : "info"}>
                  {!view.from ? "added" : !view.to ? "removed" : "switched"}
                </Tag>
              ),
            },
            { title: "Left unbound", look: "code", cell: (view) => deploymentIn(view.from) },
            { title: "Then reads", look: "code", cell: (view) => deploymentIn(view.to) },
          ]}
        />
      )}
    </>
  );
}

/** A promotion that was cut off before its record may have no view left to switch. */
export const isPartial = ({ deployment }: DeploymentDetail) =>
  deployment.state === "active" && !deployment.latest_published_at;

export const canPromote = (detail: DeploymentDetail) =>
  detail.promotion.digest !== null && (isPartial(detail) || detail.promotion.switches.length > 0);

export function Promote(props: { id: string; readiness: Readiness; onClose: () => void }) {
  const proposal = useProposal<DeploymentDetail>(`deployments/${props.id}`);
  const detail = proposal.preview.data;
  const isReady = props.readiness.data?.assessment === "ready";
  const isPublished = Boolean(detail?.promotion.digest && !canPromote(detail));
  return (
    <Confirm
      title={`Promote ${props.id}?`}
      verb={isReady ? "Promote" : "Promote anyway"}
      proposal={proposal}
      path={`deployments/${props.id}/promote`}
      digest={detail && canPromote(detail) ? detail.promotion.digest : null}
      isDestructive={!isReady}
      onClose={props.onClose}
    >
      {!isPublished && (
        <>
          <Verdict of={props.readiness} />
          <p class="dim">
            Readers move to the new tables, one view after another. The old ones stay fed, so you
            can roll back.
          </p>
        </>
      )}
      <Loaded from={proposal.preview}>
        {(data) =>
          isPublished ? (
            <Empty title="All of it is published already" />
          ) : (
            <Switches of={data.promotion} />
          )
        }
      </Loaded>
    </Confirm>
  );
}

/** Without an id, to the publication before the last. */
export function RollBack(props: { id?: string; onClose: () => void }) {
  const body = { deployment_id: props.id };
  const proposal = useProposal<Rebinding>("rollback", body);
  const target = proposal.preview.data?.deployment_id;
  return (
    <Confirm
      title={target ? `Roll back to ${target}?` : "Roll back"}
      verb="Roll back"
      proposal={proposal}
      path="rollback"
      body={{ ...body, apply: true }}
      digest={proposal.preview.data?.digest}
      onClose={props.onClose}
    >
      {proposal.preview.data?.digest && (
        <p class="dim">
          The stable views return to how they were then. The old tables have kept ingesting, so you
          get the old queries with current data.
        </p>
      )}
      <Loaded from={proposal.preview}>{(data) => <Switches of={data} />}</Loaded>
    </Confirm>
  );
}

export function Discard(props: { id: string; onClose: () => void }) {
  const path = `deployments/${props.id}/discard`;
  const proposal = useProposal<Previewed & { dropped: string[] }>(path, {});
  return (
    <Confirm
      title={`Discard ${props.id}?`}
      verb="Discard"
      proposal={proposal}
      path={path}
      body={{ apply: true }}
      digest={proposal.preview.data?.digest}
      isDestructive
      onClose={props.onClose}
    >
      <p class="dim">
        Its tables and views are dropped for good. What is published stays as it is.
      </p>
      <Loaded from={proposal.preview}>
        {({ dropped }) => (
          <Table
            rows={dropped}
            columns={[{ title: "Dropped", look: "code", cell: (name) => name }]}
          />
        )}
      </Loaded>
    </Confirm>
  );
}

const nameList = (names: string[]) => names.length > 0 && <code>{names.join(", ")}</code>;

const LARGEST_LIMIT = 99_999;

function dropLabel(deployments: number, others: number): string {
  const parts = [
    deployments > 0 && counted(deployments, "deployment"),
    others > 0 && counted(others, deployments > 0 ? "other relation" : "relation"),
  ].filter(Boolean);
  return parts.length > 0 ? `Drop ${parts.join(" and ")}` : "Nothing to drop";
}

export function CleanUp({ onClose }: { onClose: () => void }) {
  const [limits, setLimits] = useState({ retention_days: 7, rollback_deployments: 2 });
  const areValid = !Object.values(limits).some(Number.isNaN);
  const proposal = useProposal<CleanUpPreview>(areValid ? "janitor" : null, limits);
  const shown = proposal.preview.data;
  const doomed = shown?.candidates.filter((candidate) => candidate.deletable).length ?? 0;
  const others = shown ? shown.leftover_views.length + shown.expired_kept_tables.length : 0;
  const limit = (key: keyof typeof limits, label: string) => (
    <label class="row tight">
      {label}
      <input
        type="number"
        min={0}
        max={LARGEST_LIMIT}
        required
        defaultValue={limits[key]}
        onInput={({ currentTarget: field }) =>
          setLimits({ ...limits, [key]: field.validity.valid ? field.valueAsNumber : Number.NaN })
        }
      />
    </label>
  );
  return (
    <Confirm
      title="Clean up deployments"
      verb={shown ? dropLabel(doomed, others) : "Drop"}
      proposal={proposal}
      path="janitor"
      body={{ ...limits, apply: true }}
      digest={doomed + others > 0 ? shown?.digest : null}
      isDestructive
      onClose={onClose}
    >
      <p class="dim">
        A deployment that is dropped loses its tables for good, so there is no rollback to it.
      </p>
      <div class="row">
        {limit("retention_days", "Days to keep")}
        {limit("rollback_deployments", "Rollback points to keep")}
      </div>
      <Findings of={shown?.findings} />
      {!areValid && (
        <Notice tone="bad">
          Each limit must be a whole number from 0 to {count(LARGEST_LIMIT)}.
        </Notice>
      )}
      {areValid && (
        <Loaded from={proposal.preview}>
          {({ candidates }) => (
            <Table
              rows={candidates}
              empty={<Empty title="There are no deployments" />}
              columns={[
                { title: "Deployment", look: "code", cell: (candidate) => candidate.deployment_id },
                {
                  title: "",
                  cell: (candidate) => (
                    <Tag tone={candidate.deletable ? "bad" : "plain"}>
                      {candidate.deletable ? "drop" : "keep"}
                    </Tag>
                  ),
                },
                {
                  title: "Because",
                  look: "wide",
                  cell: (candidate) => <span title={candidate.reason}>{candidate.reason}</span>,
                },
              ]}
            />
          )}
        </Loaded>
      )}
      {shown && others > 0 && (
        <Facts
          of={{
            "Old names to drop": nameList(shown.leftover_views),
            "Kept tables to drop": nameList(shown.expired_kept_tables),
          }}
        />
      )}
    </Confirm>
  );
}
