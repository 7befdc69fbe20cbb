import { CircleCheck, MousePointerClick } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { finding } from "../api/client";
import { useAction, useApi } from "../api/hooks";
import { child, compile, project, revision } from "../api/store";
import type { Phase, PlanRequest } from "../api/types";
import { Card, Facts, Page, Stat, Status, Tag } from "../components/basics";
import { Diff } from "../components/code";
import { Dialog } from "../components/dialog";
import { Empty, Findings, Loaded, Notice } from "../components/states";
import { Table } from "../components/table";
import { compact, count, counted, sentence, words } from "../format";
import { go, link, param, setParams } from "../router";
import { PlanForm, planRequest, useDraft } from "./plan_request";
import { Problems, problemsWhere } from "./problems";
import { NodeName } from "./signals";

interface Preview {
  command: string;
  digest: string;
  phases: Phase[];
}

const dropped = (phase: Phase) => phase.plan.teardown?.map((action) => action.relation_name) ?? [];
const dropsFirst = (phase: Phase) => phase.plan.impact.rebuild === "drop";
const paused = (phase: Phase) => phase.plan.managed_sources.filter((source) => source.paused);
const retained = (phase: Phase) => phase.plan.managed_sources.filter((source) => source.alters_ttl);
const rewound = (phase: Phase) =>
  phase.plan.managed_sources.filter((source) => source.rewinds_offsets);

function created({ plan }: Phase): string[] {
  return [
    ...plan.managed_sources.flatMap((source) => source.created_relation_names),
    ...(plan.creation?.map((action) => action.relation_name) ?? []),
    ...(plan.prepared_shadow_objects?.map((object) => object.logical_key.name) ?? []),
  ];
}

function Totals({ phases }: Preview) {
  const replays = phases.flatMap((phase) => phase.replays);
  const rows = phases.reduce((sum, phase) => sum + phase.plan.impact.rows_to_replay, 0);
  const isInexact = replays.some((replay) => replay.inexact);
  const altered = phases.flatMap((phase) => [
    ...phase.models.filter((model) => model.action === "alter"),
    ...retained(phase),
  ]).length;
  return (
    <div class="stats">
      {altered > 0 && <Stat label="To alter" value={count(altered)} note="tables, in place" />}
      <Stat
        label={phases.some(dropsFirst) ? "To drop" : "To replace"}
        value={count(phases.flatMap(dropped).length)}
        note="tables and views"
      />
      <Stat
        label="To create"
        value={count(phases.flatMap(created).length)}
        note="tables and views"
      />
      <Stat
        label="To replay"
        value={count(replays.length)}
        note={
          rows > 0 && `up to ${compact(rows)} rows, ${isInexact ? "at least once" : "exactly once"}`
        }
      />
      <Stat
        label="To pause"
        value={count(phases.flatMap(paused).length)}
        note="sources, but not for the replay"
      />
    </div>
  );
}

function Impact({ of }: { of: Phase }) {
  const lines = of.plan.impact.summary;
  if (lines.length === 0) return null;
  const facts = lines.map(({ label }) => [
    label,
    lines.filter((line) => line.label === label).map(({ text }) => <div key={text}>{text}</div>),
  ]);
  return (
    <Card title="Impact">
      <Facts of={Object.fromEntries(facts)} />
    </Card>
  );
}

function ActionTag({ model, phase }: { model: Phase["models"][number]; phase: Phase }) {
  if (model.action === "alter") return <Tag tone="info">alter</Tag>;
  if (!model.exists) return <Tag tone="good">create</Tag>;
  if (phase.mode === "virtual") return <Tag tone="info">stage anew</Tag>;
  return <Tag tone="warn">{dropsFirst(phase) ? "drop and rebuild" : "rebuild and swap"}</Tag>;
}

function Changes({ of }: { of: Phase }) {
  return (
    <Card
      title={of.mode === "virtual" ? "Staged beside what is published" : "Built in place"}
      actions={<small class="dim">{counted(of.models.length, "model")}</small>}
    >
      <Table
        rows={of.models}
        empty={<Empty title="No model changes" />}
        detail={(model) =>
          model.sql_diff.length + model.schema_diff.length > 0 && (
            <>
              <Diff lines={model.schema_diff} />
              <Diff lines={model.sql_diff} />
              {model.costs.map((cost) => (
                <p key={cost} class="dim">
                  {sentence(cost)}
                </p>
              ))}
            </>
          )
        }
        columns={[
          { title: "Model", cell: (model) => <NodeName of={model.name} /> },
          {
            title: "Action",
            cell: (model) => <ActionTag model={model} phase={of} />,
          },
          {
            title: "Because",
            look: "wide",
            cell: (model) => (
              <span class="dim">{words(model.reason.replace("_of_selected", ""))}</span>
            ),
          },
        ]}
      />
    </Card>
  );
}

function Replays({ of }: { of: Phase }) {
  if (of.replays.length === 0) return null;
  return (
    <Card title="Replays">
      <Table
        rows={of.replays}
        detail={(replay) => replay.inexact && <p class="dim">Not exact: {replay.inexact}.</p>}
        columns={[
          { title: "Model", cell: (replay) => <NodeName of={replay.model} /> },
          { title: "From", look: "code", cell: (replay) => replay.input },
          { title: "Window", cell: (replay) => replay.window },
          { title: "Input rows", look: "number", cell: (replay) => count(replay.input_rows) },
          {
            title: "Delivery",
            cell: (replay) => <Status of={replay.inexact ? "at_least_once" : "exact"} />,
          },
        ]}
      />
    </Card>
  );
}

function Effects({ of }: { of: Phase }) {
  const list = (names: string[] = []) =>
    names.length > 0 && (
      <code>
        {names.slice(0, 60).join(", ") +
          (names.length > 60 ? ` and ${names.length - 60} more` : "")}
      </code>
    );
  const upgraded = of.plan.managed_sources.filter((source) => source.upgrades_consumer);
  const delayed = paused(of).flatMap((source) => source.delayed_pipeline_names);
  return (
    <Card title="Relations and sources">
      <Facts
        of={{
          [dropsFirst(of) ? "Dropped" : "Replaced"]: list(dropped(of)),
          Altered: list(
            of.models.filter((model) => model.action === "alter").map(({ name }) => name),
          ),
          "New retention": list(retained(of).map((source) => source.source_name)),
          Created: list(created(of)),
          Paused: list(paused(of).map((source) => source.source_name)),
          "Also delayed": list(delayed),
          Recreated: of.plan.source_recreations.map((source) => source.message).join("; ") || null,
          "New consumer": list(upgraded.map((source) => source.source_name)),
          "Read from the oldest message": list(rewound(of).map((source) => source.source_name)),
          "Renamed at the end": list(
            of.plan.renames.map((it) =>
              it.from === it.to
                ? `${it.from_relation} to ${it.to_relation}`
                : `${it.from} to ${it.to}`,
            ),
          ),
          "Left over": list(of.plan.leftover_relation_names),
        }}
      />
    </Card>
  );
}

/** The warnings that say that the rebuilt tables will hold less than the present ones. */
const LOSSES = ["history_expired", "merged_replay_source", "retention_shortened"];

function Warnings({ of, only }: { of: Phase[]; only?: string[] }) {
  const warnings = of
    .flatMap((phase) => phase.plan.warnings)
    .filter((warning) => !only || only.includes(warning.warning_code));
  return (
    <Findings
      of={warnings.map(({ message, code, hint }) =>
        finding(message, { severity: "warning", code, hint }),
      )}
    />
  );
}

/** A plan is of one moment, and does not ask the brokers. This adds what it has not warned of. */
function StoppedSources({ of }: { of?: Preview }) {
  const hasWarned = of?.phases.some(({ plan }) =>
    plan.warnings.some((warning) => warning.warning_code === "consumer_stuck"),
  );
  const kinds = ["broker_unreachable", "topic_missing", "consumer_disconnected"];
  if (!hasWarned) kinds.push("source_blocked");
  return <Problems of={problemsWhere(({ kind }) => kinds.includes(kind))} />;
}

/** What else goes with the build, whichever models it is about. */
function Removals({ phases }: { phases: Phase[] }) {
  const expired = [...new Set(phases.flatMap((phase) => phase.plan.expired_kept_tables))];
  const oldNames = phases
    .flatMap((phase) => phase.plan.renames)
    .filter((rename) => rename.from_relation !== rename.to_relation)
    .map((rename) => rename.from_relation);
  return (
    <>
      {expired.length > 0 && (
        <Notice tone="warn">
          The build drops these kept tables, since their seven days are over: {expired.join(", ")}.
        </Notice>
      )}
      {oldNames.length > 0 && (
        <Notice tone="warn">
          After the build, queries that use these old names fail:{" "}
          {[...new Set(oldNames)].join(", ")}.
        </Notice>
      )}
    </>
  );
}

function Details({ of }: { of: Preview }) {
  const busy = of.phases.filter((phase) => phase.has_work);
  return (
    <>
      <Warnings of={of.phases} />
      <Removals phases={of.phases} />
      {busy.length === 0 ? (
        <Card>
          <Empty icon={<CircleCheck />} title="Nothing to build">
            The warehouse matches the project. Save a change to a model, and its plan appears here.
          </Empty>
        </Card>
      ) : (
        <Totals {...of} />
      )}
      {busy.map((phase) => (
        <div key={phase.mode} class="stack">
          <Impact of={phase} />
          <Changes of={phase} />
          <Replays of={phase} />
          <Effects of={phase} />
        </div>
      ))}
    </>
  );
}

function Launch(props: { request: PlanRequest; preview: Preview; onClose: () => void }) {
  const { phases, command, digest } = props.preview;
  const protections = phases.flatMap((phase) => phase.protections);
  const drops = phases.filter(dropsFirst).flatMap(dropped).length;
  const [typed, setTyped] = useState<string[]>([]);
  const build = useAction<{ number: number }>();
  const submit = async (event: Event) => {
    event.preventDefault();
    const started = await build.run("build", {
      ...props.request,
      confirm: typed,
      approved: digest,
    });
    if (started)
      go(link(["runs", "current"], { number: started.number, plan: location.search || "?" }));
  };
  return (
    <Dialog label="Start the build" onClose={props.onClose}>
      <form class="stack" onSubmit={submit}>
        <h2>Build in {project.value?.database}?</h2>
        <code>{command}</code>
        {drops > 0 && (
          <Notice tone="warn">
            It drops {counted(drops, "relation")}. Readers see them empty until they are refilled,
            and there is no undo.
          </Notice>
        )}
        <Warnings of={phases} only={LOSSES} />
        <Removals phases={phases} />
        <p class="dim">If it would no longer do what is shown here, it is refused.</p>
        {protections.map((protection, position) => (
          <label key={protection.pipeline} class="stack tight">
            <span>
              <strong>{protection.pipeline}</strong> is protected. {protection.warning} Type{" "}
              <code>{protection.confirmation}</code> to rebuild it.
            </span>
            <input
              autocomplete="off"
              onInput={(event) =>
                setTyped(
                  protections.map((_, at) =>
                    at === position ? event.currentTarget.value : (typed[at] ?? ""),
                  ),
                )
              }
            />
          </label>
        ))}
        <Findings of={build.failure?.findings} />
        <footer class="row">
          <button type="button" onClick={props.onClose}>
            Cancel
          </button>
          <button
            type="submit"
            class={drops > 0 ? "danger" : "primary"}
            disabled={
              build.isBusy ||
              protections.some((protection, at) => typed[at] !== protection.confirmation)
            }
          >
            {drops > 0 ? "Drop and rebuild" : "Start build"}
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

export function PlanPage() {
  const [draft, takeCommand] = useDraft();
  const request = draft?.refusal ? null : planRequest();
  const [renewals, setRenewals] = useState(0);
  const state = [revision.value, compile.value?.ok, child.value?.is_running, renewals];
  const answer = useApi<Preview>(request && "plan", { body: request ?? {}, resetOn: state });
  const [asked, setAsked] = useState<Preview>();
  const preview = request && !answer.failure ? answer.data : undefined;
  // A saved file, or a run that starts or ends, takes the plan away from under its dialog.
  useEffect(() => {
    if (!asked || asked === preview) return;
    setAsked(undefined);
    setParams({ outdated: true });
  }, [asked, preview]);
  return (
    <Page
      title="Plan"
      actions={
        <>
          <button
            type="button"
            disabled={!request || answer.isLoading}
            onClick={() => setRenewals(renewals + 1)}
          >
            Plan again
          </button>
          <button
            type="button"
            class="primary"
            disabled={!preview?.phases.some((phase) => phase.has_work)}
            onClick={() => {
              setParams({ outdated: false });
              setAsked(preview);
            }}
          >
            Build…
          </button>
        </>
      }
    >
      {param("outdated") && (
        <Notice tone="warn">
          Nothing was built, since something changed after the plan was shown. This is what the
          build would do now.
        </Notice>
      )}
      <Card>
        <PlanForm
          command={preview?.command ?? draft?.text ?? ""}
          refusal={draft?.refusal}
          onCommand={takeCommand}
        />
      </Card>
      <StoppedSources of={preview} />
      {request && (
        <Loaded from={{ ...answer, data: preview }}>{(data) => <Details of={data} />}</Loaded>
      )}
      {!request && !draft?.refusal && (
        <Card>
          <Empty icon={<MousePointerClick />} title="Name some models or pipelines">
            All that depends on them is built too.
          </Empty>
        </Card>
      )}
      {request && preview && asked === preview && (
        <Launch request={request} preview={preview} onClose={() => setAsked(undefined)} />
      )}
    </Page>
  );
}
