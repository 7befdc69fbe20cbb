import { project, sources } from "../api/store";
import type { Source } from "../api/types";
import { Ago, Card, Facts, Links, Page, Stat, Status } from "../components/basics";
import { Sparkline, ThroughputChart, windowOf } from "../components/chart";
import { SearchBox } from "../components/controls";
import { Empty, Loading, NotFound, Notice } from "../components/states";
import { Table } from "../components/table";
import {
  deadLetterCount,
  ingestRate,
  nodeLink,
  offsetsOf,
  readersOf,
  sourceState,
  sourceStatus,
} from "../facts";
import { bytes, count, matches, span, time, words } from "../format";
import { link, param } from "../router";
import { Letters } from "./letters";
import { ColumnTable } from "./model";
import { lagText, NodeName, rateText } from "./signals";

const KINDS = { kafka: "Kafka", stream_table: "Adopted table", postgres: "PostgreSQL" };

export function SourceTable({ of, pageSize }: { of: Source[]; pageSize?: number }) {
  const state = (source: Source) => sourceState(source.name);
  const none = (
    <Empty title="No sources">
      They are declared in the <code>.yml</code> files of <code>sources/</code>.
    </Empty>
  );
  return (
    <Table
      rows={of}
      pageSize={pageSize}
      keyOf={(source) => source.name}
      empty={sources.value.size === 0 ? none : undefined}
      columns={[
        {
          title: "Source",
          order: (source) => source.name,
          cell: (source) => <NodeName of={source.name} />,
        },
        { title: "State", cell: (source) => <Status of={sourceStatus(source.name)} /> },
        { title: "Freshness", cell: (source) => <Status of={state(source)?.freshness} /> },
        { title: "Throughput", cell: (source) => <Sparkline of={state(source)?.throughput} /> },
        {
          title: "Rate",
          look: "number",
          order: (source) => ingestRate(source.name),
          cell: (source) => rateText(source.name),
        },
        {
          title: "Lag",
          look: "number",
          order: (source) => offsetsOf(source.name)?.lag,
          cell: (source) => lagText(source.name),
        },
        {
          title: "Last arrival",
          look: "number",
          order: (source) => state(source)?.newest,
          cell: (source) => <Ago at={state(source)?.newest} inSnapshot />,
        },
        {
          title: "Rows",
          look: "number",
          order: (source) => state(source)?.rows,
          cell: (source) => count(state(source)?.rows),
        },
        {
          title: "Size",
          look: "number",
          order: (source) => state(source)?.bytes,
          cell: (source) => bytes(state(source)?.bytes),
        },
      ]}
    />
  );
}

/** Nothing, unless the source's consumer needs somebody. */
export function ConsumerTrouble({ of }: { of: string }) {
  const consumer = sourceState(of)?.consumer;
  const name = <a href={nodeLink(of)}>{of}</a>;
  if (consumer?.state === "paused")
    return (
      <Notice tone="warn">
        The consumer of {name} is paused. If no build is running, <code>stb unlock</code> resumes
        it.
      </Notice>
    );
  if (consumer?.state !== "stuck" && consumer?.state !== "failing") return null;
  return (
    <Notice tone="bad">
      <p>
        <strong>
          The consumer of {name} is {consumer.state}.
        </strong>{" "}
        It has not committed since this error:
      </p>
      <pre class="wraps">{consumer.error}</pre>
    </Notice>
  );
}

export function Sources() {
  const all = project.value?.sources ?? [];
  return (
    <Page title="Sources" actions={<SearchBox placeholder="Filter sources" />}>
      {all.map((source) => (
        <ConsumerTrouble key={source.name} of={source.name} />
      ))}
      <Card>
        <SourceTable of={all.filter((source) => matches(param("q"), source.name, source.topic))} />
      </Card>
    </Page>
  );
}

function Partitions({ name }: { name: string }) {
  const offsets = offsetsOf(name);
  const landed = sourceState(name)?.landed;
  if (!offsets) return <Loading />;
  const known = Object.keys(landed ?? {}).map((partition) => ({
    partition: Number(partition),
    committed: null,
    end: null,
    lag: null,
  }));
  return (
    <>
      {offsets.error && (
        <Notice tone="warn">The brokers could not be asked: {offsets.error}.</Notice>
      )}
      <Table<{ partition: number } & Record<"committed" | "end" | "lag", number | null>>
        rows={offsets.error ? known : offsets.partitions}
        empty={offsets.error ? " " : <Empty title="The brokers have no such topic" />}
        columns={[
          {
            title: "Partition",
            cell: (row) => (
              <a href={link(["sources", name, "messages"], { partitions: row.partition })}>
                {row.partition}
              </a>
            ),
          },
          { title: "Landed", look: "number", cell: (row) => count(landed?.[row.partition]) },
          { title: "Committed", look: "number", cell: (row) => count(row.committed) },
          { title: "End", look: "number", cell: (row) => count(row.end) },
          { title: "Lag", look: "number", cell: (row) => count(row.lag) },
        ]}
      />
    </>
  );
}

function Declaration({ of }: { of: Source }) {
  const liveGroup = sourceState(of.name)?.consumer?.group;
  const isGroupDrifted = Boolean(liveGroup) && liveGroup !== of.group;
  const code = (text: string | null | undefined) => (text ? <code>{text}</code> : null);
  const limits = [
    of.warn_after !== null && `lagging after ${span(of.warn_after * 1000)}`,
    of.error_after !== null && `stalled after ${span(of.error_after * 1000)}`,
  ];
  return (
    <Facts
      of={{
        Kind: KINDS[of.kind],
        Topic: code(of.topic),
        [of.kind === "kafka" ? "Brokers" : "Server"]: code(of.address),
        [isGroupDrifted ? "Declared group" : "Group"]: code(of.group),
        "Live group": isGroupDrifted && (
          <>
            {code(liveGroup)} <Status of="changed" label="differs" />
          </>
        ),
        Table: code(of.relation),
        Boundary: of.boundary_mode && words(of.boundary_mode),
        Pulled: of.refresh && `every ${of.refresh.toLowerCase()}`,
        TTL: code(of.ttl),
        Freshness: limits.filter(Boolean).join(", ") || "no policy",
        "Read by": <Links names={readersOf(of.name).map((model) => model.name)} to={nodeLink} />,
        File: code(of.path),
      }}
    />
  );
}

export function SourcePage({ name }: { name: string }) {
  const source = sources.value.get(name);
  if (!source) return <NotFound what="source" name={name} />;
  const state = sourceState(name);
  const isKafka = source.kind === "kafka";
  return (
    <Page
      title={name}
      parent={["Sources", "/sources"]}
      tags={<Status of={sourceStatus(name)} />}
      actions={
        <>
          <a class="button" href={link(["lineage"], { node: name })}>
            Show in lineage
          </a>
          {isKafka && (
            <a class="button primary" href={link(["sources", name, "messages"])}>
              Messages
            </a>
          )}
        </>
      }
    >
      <ConsumerTrouble of={name} />
      {state?.error && <Notice tone="warn">Its rows could not be read: {state.error}</Notice>}
      {source.kind !== "postgres" && (
        <div class="stats">
          <Stat
            label="Retained rows"
            value={count(state?.rows)}
            note={state?.oldest && `${bytes(state.bytes)}, since ${time(state.oldest)}`}
          />
          <Stat
            label="Last arrival"
            value={<Ago at={state?.newest} inSnapshot />}
            note={state?.freshness && <Status of={state.freshness} />}
          />
          <Stat label="Rate" value={rateText(name)} />
          {isKafka && <Stat label="Lag" value={lagText(name)} note="messages not yet committed" />}
        </div>
      )}
      {state?.throughput && (
        <Card title="Throughput" actions={<small class="dim">{windowOf(state.throughput)}</small>}>
          <ThroughputChart of={state.throughput} height={200} />
        </Card>
      )}
      {deadLetterCount(name) > 0 && (
        <Letters name={name} note="The newest 100 messages that were not JSON" />
      )}
      <div class="split">
        <div class="stack">
          {isKafka && (
            <Card title="Partitions">
              <Partitions name={name} />
            </Card>
          )}
          {source.columns.length > 0 && (
            <Card title="Columns">
              <ColumnTable owner={name} of={source.columns} />
            </Card>
          )}
        </div>
        <Card title="Declaration">
          <Declaration of={source} />
        </Card>
      </div>
    </Page>
  );
}
