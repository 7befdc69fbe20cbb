import type { ComponentChildren } from "preact";
import { isWarehouseUp, warehouse } from "../api/store";
import type { Health, Relation } from "../api/types";
import { Ago, Card, Meter, Page, Stat, Status, Tag, toneOf } from "../components/basics";
import { Notice, WithSnapshot } from "../components/states";
import { Table, type TableColumn } from "../components/table";
import { bytes, compact, count, duration, span, UNKNOWN } from "../format";

function Part<T>(props: {
  title: string;
  rows: T[] | null;
  error?: string;
  none: string;
  columns: TableColumn<T>[];
}) {
  return (
    <Card title={props.title}>
      {props.rows ? (
        <Table
          rows={props.rows}
          columns={props.columns}
          pageSize={10}
          empty={<p class="dim padded">{props.none}</p>}
        />
      ) : (
        <Notice tone="warn">This could not be read. {props.error}</Notice>
      )}
    </Card>
  );
}

function memoryNote({ memory }: Health): ComponentChildren {
  if (memory.limit && memory.used)
    return (
      <Status
        of={memory.status}
        label={`${Math.round((100 * memory.used) / memory.limit)}% of a ${bytes(memory.limit)} limit`}
      />
    );
  return memory.host ? `the host has ${bytes(memory.host)}` : "no limit is known";
}

function Capacity({ of }: { of: Health }) {
  const server = of.server?.[0];
  return (
    <>
      <div class="stats">
        <Stat label="ClickHouse" value={server?.version ?? UNKNOWN} note={server?.time_zone} />
        <Stat label="Uptime" value={server ? span(server.uptime_seconds * 1000) : UNKNOWN} />
        <Stat label="Server memory" value={bytes(of.memory.server)} note={memoryNote(of)} />
        <Stat
          label="Free inodes"
          value={compact(of.inodes?.free)}
          note={
            of.inodes ? (
              <Status of={of.inodes.status} label={`of ${compact(of.inodes.total)}`} />
            ) : (
              "not reported"
            )
          }
        />
      </div>
      <Part
        title="Disks"
        rows={of.disks}
        error={of.errors.disks}
        none="No disk has a known size."
        columns={[
          { title: "Disk", look: "code", cell: (disk) => disk.name },
          { title: "Status", cell: (disk) => <Status of={disk.status} /> },
          {
            title: "Used",
            look: "wide",
            cell: (disk) => (
              <Meter
                label="Used"
                share={1 - disk.unreserved / disk.total}
                tone={toneOf(disk.status)}
              />
            ),
          },
          { title: "Unreserved", look: "number", cell: (disk) => bytes(disk.unreserved) },
          { title: "Free", look: "number", cell: (disk) => bytes(disk.free) },
          { title: "Total", look: "number", cell: (disk) => bytes(disk.total) },
        ]}
      />
    </>
  );
}

function Work({ of, relations }: { of: Health; relations: Relation[] }) {
  const largest = relations
    .filter((relation) => relation.bytes)
    .sort((a, b) => (b.bytes ?? 0) - (a.bytes ?? 0));
  return (
    <>
      <Part
        title="Kafka consumers"
        rows={of.consumers}
        none="This database has none."
        columns={[
          { title: "Table", look: "code", cell: (consumer) => consumer.table },
          { title: "Host", cell: (consumer) => <span class="dim">{consumer.node}</span> },
          { title: "Partitions", look: "number", cell: (consumer) => consumer.partitions },
          { title: "Messages", look: "number", cell: (consumer) => count(consumer.messages) },
          {
            title: "Last commit",
            look: "number",
            cell: (consumer) => <Ago at={consumer.committed_at} inSnapshot />,
          },
          {
            title: "Error since",
            look: "wide",
            cell: (consumer) => (
              <>
                {consumer.is_stuck && <Tag tone="bad">stuck</Tag>}{" "}
                <span class="dim" title={consumer.error ?? undefined}>
                  {consumer.error ?? "none"}
                </span>
              </>
            ),
          },
        ]}
      />
      <div class="split even">
        <Part
          title="Largest tables"
          rows={largest}
          none="No table has rows."
          columns={[
            { title: "Table", look: "code wide", cell: (table) => table.name },
            { title: "Rows", look: "number", cell: (table) => count(table.rows) },
            { title: "Size", look: "number", cell: (table) => bytes(table.bytes) },
          ]}
        />
        <div class="stack">
          <Part
            title="Running queries"
            rows={of.queries}
            error={of.errors.queries}
            none="None at the time of the snapshot."
            columns={[
              {
                title: "Query",
                look: "code wide",
                cell: (query) => (
                  <span title={query.query_id}>
                    {query.kind} {query.query_id}
                  </span>
                ),
              },
              { title: "User", cell: (query) => query.user },
              { title: "Memory", look: "number", cell: (query) => bytes(query.memory) },
              { title: "Time", look: "number", cell: (query) => duration(query.seconds * 1000) },
            ]}
          />
          <Part
            title="Merges"
            rows={of.merges}
            error={of.errors.merges}
            none="None at the time of the snapshot."
            columns={[
              {
                title: "Table",
                look: "code wide",
                cell: (merge) => `${merge.database}.${merge.table}`,
              },
              { title: "Parts", look: "number", cell: (merge) => merge.parts },
              {
                title: "Done",
                look: "number",
                cell: (merge) => `${Math.round(merge.progress * 100)}%`,
              },
            ]}
          />
          <Part
            title="Unfinished mutations"
            rows={of.mutations}
            error={of.errors.mutations}
            none="None."
            columns={[
              {
                title: "Table",
                look: "code wide",
                cell: (mutation) => `${mutation.database}.${mutation.table}`,
              },
              {
                title: "State",
                cell: (mutation) => <Status of={mutation.is_failing ? "failing" : "running"} />,
              },
              { title: "Parts to do", look: "number", cell: (mutation) => mutation.parts_to_do },
            ]}
          />
        </div>
      </div>
    </>
  );
}

/** What is out of date is not called healthy. */
export function healthWord(): string {
  return !warehouse.value
    ? "unknown"
    : isWarehouseUp.value
      ? warehouse.value.health.status
      : "stale";
}

export function HealthPage() {
  const health = warehouse.value?.health;
  const isPartial = health && (Object.keys(health.errors).length > 0 || !health.consumers);
  return (
    <Page
      title="Warehouse health"
      about={
        health?.first_node &&
        `Disks, tables and consumers are those of all nodes. The rest is of ${health.first_node} alone.`
      }
      tags={
        <>
          <Status of={healthWord()} />
          {isPartial && <Tag tone="warn">partial</Tag>}
        </>
      }
    >
      <WithSnapshot>
        {({ health, relations }) => (
          <>
            <Capacity of={health} />
            <Work of={health} relations={relations} />
          </>
        )}
      </WithSnapshot>
    </Page>
  );
}
