import { project, sources } from "../api/store";
import type { Offsets, Source, Whole } from "../api/types";
import { Ago, Card, Facts, Links, Page, Stat, Status } from "../components/basics";
import { Sparkline, ThroughputChart, windowOf } from "../components/chart";
import { SearchBox } from "../components/controls";
import { Empty, Loading, NotFound } from "../components/states";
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
import { SourceProblems } from "./problems";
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

export function Sources() {
  const all = project.value?.sources ?? [];
  return (
    <Page title="Sources" actions={<SearchBox placeholder="Filter sources" />}>
      <SourceProblems />
      <Card>
        <SourceTable of={all.filter((source) => matches(param("q"), source.name, source.topic))} />
      </Card>
    </Page>
  );
}

type Partition = Pick<Offsets["partitions"][number], "topic" | "partition"> &
  Partial<Offsets["partitions"][number]>;

/** The highest landed offsets, by "topic:partition". */
function landedOffsets(source: Source): Map<string, Whole> {
  const { landed = {}, landed_by_topic } = sourceState(source.name) ?? {};
  const topic = source.topic?.trim();
  return new Map(
    landed_by_topic
      ? Object.entries(landed_by_topic)
      : Object.entries(landed).map(([partition, offset]) => [`${topic}:${partition}`, offset]),
  );
}

function Partitions({ of }: { of: Source }) {
  const offsets = offsetsOf(of.name);
  if (!offsets) return <Loading />;
  const landed = landedOffsets(of);
  const known = [...landed.keys()].map((key) => {
    const [topic = "", partition] = key.split(":");
    return { topic, partition: Number(partition) };
  });
  const isShared = of.topic?.includes(",");
  const topics = isShared
    ? [{ title: "Topic", look: "code" as const, cell: (row: Partition) => row.topic }]
    : [];
  return (
    <Table<Partition>
      rows={offsets.error ? known : offsets.partitions}
      empty={
        <Empty
          title={
            offsets.error ? "The brokers could not be asked" : "The brokers have no such topic"
          }
        />
      }
      columns={[
        ...topics,
        {
          title: "Partition",
          cell: (row) => (
            <a
              href={link(["sources", of.name, "messages"], {
                topic: isShared ? row.topic : undefined,
                partitions: row.partition,
              })}
            >
              {row.partition}
            </a>
          ),
        },
        {
          title: "Landed",
          look: "number",
          cell: (row) => count(landed.get(`${row.topic}:${row.partition}`)),
        },
        { title: "Committed", look: "number", cell: (row) => count(row.committed) },
        { title: "End", look: "number", cell: (row) => count(row.end) },
        { title: "Lag", look: "number", cell: (row) => count(row.lag) },
      ]}
    />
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
      <SourceProblems of={[name]} />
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
        <Letters name={name} note="The newest 100 messages that could not be decoded" />
      )}
      <div class="split">
        <div class="stack">
          {isKafka && (
            <Card title="Partitions">
              <Partitions of={source} />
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
