import { brokers, project, sources } from "../api/store";
import { Card, Links, Page, Status } from "../components/basics";
import { SearchBox, Switch } from "../components/controls";
import { Empty } from "../components/states";
import { Table } from "../components/table";
import { nodeLink, offsetsOf, sourceState } from "../facts";
import { bytes, count, matches } from "../format";
import { param } from "../router";
import { SourceProblems } from "./problems";

interface Topic {
  name: string;
  address: string;
  readers: string[];
  partitions?: number;
  replicas?: number;
}

function allTopics(): Topic[] {
  const topics = new Map<string, Topic>();
  const find = (address: string, name: string) => {
    const topic = topics.get(`${address} ${name}`) ?? { name, address, readers: [] };
    topics.set(`${address} ${name}`, topic);
    return topic;
  };
  for (const source of project.value?.sources ?? [])
    for (const name of source.topic?.split(",") ?? [])
      find(source.address ?? "", name.trim()).readers.push(source.name);
  for (const [address, listed] of Object.entries(brokers.value?.clusters ?? {}))
    for (const topic of listed) Object.assign(find(address, topic.name), topic);
  return [...topics.values()].sort((a, b) => a.name.localeCompare(b.name));
}

/** Over the sources that read it; unknown if any part is. */
function total(topic: Topic, part: (source: string) => number | null | undefined): number | null {
  const parts = topic.readers.map(part);
  if (parts.length === 0 || parts.some((value) => value == null)) return null;
  return parts.reduce((sum: number, value) => sum + (value ?? 0), 0);
}

function lagOf(topic: Topic): number | null {
  return total(topic, (source) => {
    const lags = offsetsOf(source)?.partitions.filter((one) => one.topic === topic.name) ?? [];
    if (lags.length === 0 || lags.some((one) => one.lag === null)) return null;
    return lags.reduce((sum, one) => sum + (one.lag ?? 0), 0);
  });
}

const isShared = (source: string) => sources.value.get(source)?.topic?.includes(",");

function rowsOf(topic: Topic): number | null {
  return total(topic, (source) => {
    const { rows, rows_by_topic } = sourceState(source) ?? {};
    if (!isShared(source)) return rows;
    return rows_by_topic && (new Map(Object.entries(rows_by_topic)).get(topic.name) ?? 0);
  });
}

/** A landing table's size cannot be divided among its topics. */
const bytesOf = (topic: Topic) =>
  total(topic, (source) => (isShared(source) ? null : sourceState(source)?.bytes));

function stateOf(topic: Topic): string | null {
  const offsets = topic.readers.flatMap((source) => offsetsOf(source) ?? []);
  if (offsets.some((one) => one.missing_topics.includes(topic.name))) return "missing";
  if (topic.partitions !== undefined) return "present";
  return offsets.some((one) => !one.is_reachable) ? "unreachable" : null;
}

export function Topics() {
  const all = allTopics();
  const shown = all.filter(
    (topic) => (param("all") || topic.readers.length > 0) && matches(param("q"), topic.name),
  );
  return (
    <Page
      title="Topics"
      actions={
        <>
          <Switch name="all">All topics on the brokers</Switch>
          <SearchBox placeholder="Filter topics" />
        </>
      }
    >
      <SourceProblems />
      <Card>
        <Table
          rows={shown}
          empty={all.length === 0 ? <Empty title="The project reads no Kafka topic" /> : undefined}
          columns={[
            {
              title: "Topic",
              look: "code",
              order: (topic) => topic.name,
              cell: (topic) => topic.name,
            },
            { title: "State", cell: (topic) => <Status of={stateOf(topic)} /> },
            { title: "Brokers", cell: (topic) => <span class="dim">{topic.address}</span> },
            { title: "Read by", cell: (topic) => <Links names={topic.readers} to={nodeLink} /> },
            {
              title: "Partitions",
              look: "number",
              order: (topic) => topic.partitions,
              cell: (topic) => count(topic.partitions),
            },
            { title: "Replicas", look: "number", cell: (topic) => count(topic.replicas) },
            { title: "Lag", look: "number", order: lagOf, cell: (topic) => count(lagOf(topic)) },
            {
              title: "Retained rows",
              look: "number",
              order: rowsOf,
              cell: (topic) => count(rowsOf(topic)),
            },
            {
              title: "Size",
              look: "number",
              order: bytesOf,
              cell: (topic) => bytes(bytesOf(topic)),
            },
          ]}
        />
      </Card>
    </Page>
  );
}
