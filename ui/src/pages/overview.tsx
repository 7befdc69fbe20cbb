import { compile, project, warehouse } from "../api/store";
import type { Model, Source, Throughput } from "../api/types";
import { Ago, Card, Page, Stat, Status } from "../components/basics";
import { ThroughputChart, windowOf } from "../components/chart";
import { Loaded, Notice } from "../components/states";
import { Table } from "../components/table";
import {
  checks,
  deadLetterCount,
  driftOf,
  ingestRate,
  isFailing,
  modelState,
  modelStatus,
  sourceState,
} from "../facts";
import { bytes, compact, count, counted, UNKNOWN, words } from "../format";
import { link } from "../router";
import { healthWord } from "./health";
import { Problems, problemsWhere } from "./problems";
import { RunTable, useRuns } from "./runs";
import { Activity, Drift, NodeName } from "./signals";
import { SourceTable } from "./sources";

/** The sum over the sources that share the shortest window. */
function totalThroughput(sources: Source[]): Throughput | undefined {
  const all = sources.flatMap(
    (source) => (sourceState(source.name)?.newest && sourceState(source.name)?.throughput) || [],
  );
  const finest = all.toSorted((a, b) => a.bucket_seconds - b.bucket_seconds)[0];
  const alike = all.filter((throughput) => throughput.bucket_seconds === finest?.bucket_seconds);
  return (
    finest && {
      ...finest,
      counts: finest.counts.map((_, at) =>
        alike.reduce((sum, one) => sum + (one.counts[at] ?? 0), 0),
      ),
    }
  );
}

function needsAttention({ name }: Model): boolean {
  const freshness = modelState(name)?.freshness;
  return (
    modelStatus(name) === "stalled" ||
    freshness === "stalled" ||
    freshness === "lagging" ||
    driftOf(name).length > 0 ||
    deadLetterCount(name) > 0
  );
}

/** The kinds of problem for which a prompt leads to the plan. */
const PROMPTED = ["not_built", "changed"];

function Prompts({ models }: { models: Model[] }) {
  const snapshot = warehouse.value;
  const staged = snapshot?.inventory.deployments.find(
    (deployment) => deployment.state === "staged",
  );
  const pending = models.filter(
    ({ name }) => modelStatus(name) === "not_built" || driftOf(name).length > 0,
  ).length;
  const warnings = compile.value?.ok ? compile.value.warning_count : 0;
  const button = (href: string, label: string) => (
    <a class="button" href={href}>
      {label}
    </a>
  );
  return (
    <>
      {snapshot?.lock && snapshot.lock.is_alive !== false && (
        <Notice
          tone="info"
          action={snapshot.lock.run_id && button(link(["runs", snapshot.lock.run_id]), "Watch it")}
        >
          <code>stb {snapshot.lock.command}</code> of {snapshot.lock.user}@{snapshot.lock.host}{" "}
          holds the lock.
        </Notice>
      )}
      {staged && (
        <Notice
          tone="info"
          action={button(link(["deployments", staged.deployment_id]), "Review it")}
        >
          Deployment <code>{staged.deployment_id}</code> is staged.
        </Notice>
      )}
      {pending > 0 && !snapshot?.lock && (
        <Notice tone={staged ? "info" : "warn"} action={button("/plan", "See the plan")}>
          {counted(pending, "model")} {pending === 1 ? "is" : "are"} changed or not{" "}
          {staged ? "published" : "built"}.
        </Notice>
      )}
      {warnings > 0 && (
        <Notice tone="warn" action={button("/status", "Read them")}>
          The project compiles with {counted(warnings, "warning")}.
        </Notice>
      )}
    </>
  );
}

function Totals({ models, sources }: { models: Model[]; sources: Source[] }) {
  const snapshot = warehouse.value;
  const rates = sources.flatMap((source) => ingestRate(source.name) ?? []);
  const tables = models.filter((model) => model.kind === "table");
  const moving = tables.filter((model) => modelStatus(model.name) === "moving").length;
  const [passed, failed] = [
    checks.value.filter((check) => check.state === "passed").length,
    checks.value.filter(isFailing).length,
  ];
  const unsettled = checks.value.length - passed - failed;
  const free = snapshot?.health.disks?.reduce((sum, disk) => sum + disk.unreserved, 0);
  return (
    <div class="stats">
      <Stat
        href="/sources"
        label="Ingest"
        value={
          rates.length > 0 ? `${compact(rates.reduce((sum, rate) => sum + rate))} rows/s` : UNKNOWN
        }
        note={`from ${counted(sources.length, "source")}`}
      />
      <Stat
        href="/catalog"
        label="Tables receiving rows"
        value={snapshot ? `${count(moving)} of ${count(tables.length)}` : UNKNOWN}
        note="in the last 2 minutes"
      />
      <Stat
        href="/quality"
        label="Checks passing"
        value={
          snapshot?.checks && checks.value.length > 0
            ? `${passed} of ${checks.value.length}`
            : UNKNOWN
        }
        note={
          failed > 0 ? (
            <Status of="failed" label={`${failed} failing`} />
          ) : checks.value.length === 0 ? (
            "no tests or audits yet"
          ) : (
            unsettled > 0 && `${unsettled} not run, outdated or warning`
          )
        }
      />
      <Stat
        href="/health"
        label="Warehouse"
        value={words(healthWord())}
        note={free !== undefined && `${bytes(free)} of disk free`}
      />
    </div>
  );
}

function Attention({ of }: { of: Model[] }) {
  const letters = ({ name }: Model) =>
    deadLetterCount(name) > 0 && (
      <a href={link(["catalog", name], { tab: "letters" })}>{count(deadLetterCount(name))}</a>
    );
  return (
    <Card title="Models that need a look">
      <Table
        rows={of}
        pageSize={8}
        columns={[
          { title: "Model", cell: ({ name }) => <NodeName of={name} /> },
          { title: "Activity", cell: ({ name }) => <Activity of={name} /> },
          { title: "Freshness", cell: ({ name }) => <Status of={modelState(name)?.freshness} /> },
          { title: "Drift", cell: ({ name }) => <Drift of={name} /> },
          {
            title: "Newest row",
            look: "number",
            cell: ({ name }) => <Ago at={modelState(name)?.newest} inSnapshot />,
          },
          { title: "Dead letters", look: "number", cell: letters },
        ]}
      />
    </Card>
  );
}

export function Overview() {
  const { models = [], sources = [] } = project.value ?? {};
  const runs = useRuns();
  const throughput = totalThroughput(sources);
  const troubled = models.filter(needsAttention);
  return (
    <Page title="Overview">
      <Problems of={problemsWhere(({ kind }) => !PROMPTED.includes(kind))} />
      <Prompts models={models} />
      <Totals models={models} sources={sources} />
      <Card
        title="Sources"
        actions={throughput && <small class="dim">{windowOf(throughput)}</small>}
      >
        {throughput && <ThroughputChart of={throughput} height={150} />}
        <SourceTable of={sources} pageSize={8} />
      </Card>
      {troubled.length > 0 && <Attention of={troubled} />}
      <Card title="Recent runs" actions={<a href="/runs">All runs</a>}>
        <Loaded from={runs}>{(all) => <RunTable of={all.slice(0, 5)} />}</Loaded>
      </Card>
    </Page>
  );
}
