import { useState } from "preact/hooks";
import { useApi } from "../api/hooks";
import { sources } from "../api/store";
import type { MessageFacts } from "../api/types";
import { Card, Page } from "../components/basics";
import { Filter } from "../components/controls";
import { Empty, Loaded, NotFound } from "../components/states";
import { Opener, Table, type TableColumn, Value } from "../components/table";
import { compact, time } from "../format";
import { link, param } from "../router";
import { addFilter, columnPaths, MessageForm, messageQuery } from "./message_query";
import { LinkedMessage, Record } from "./message_record";
import { SourceProblems } from "./problems";

type Message = MessageFacts & { preview: string; cells: (string | null)[] };

function CommonValues({ source, path }: { source: string; path: string }) {
  const answer = useApi<{ values: { value: string; count: number }[]; null_count: number }>(
    `sources/${source}/values`,
    { body: { ...messageQuery(), path } },
  );
  return (
    <Card
      title={
        <>
          Commonest values of <code>{path}</code>
        </>
      }
    >
      <Loaded from={answer}>
        {({ values, null_count }) => (
          <div class="row padded">
            {values.map(({ value, count }) => (
              <button
                key={value}
                type="button"
                class="chip"
                title="Filter by this value"
                onClick={() => addFilter({ field: "json", path, test: "equals", text: value })}
              >
                <Value of={value} /> <span class="dim">×{compact(count)}</span>
              </button>
            ))}
            <span class="dim">null or absent in {compact(null_count)}</span>
          </div>
        )}
      </Loaded>
    </Card>
  );
}

const placeOf = (message: Message) => `${message.partition}:${message.offset}`;

const nameOf = (message: Message) => `${placeOf(message)}:${message.record}`;

/** A link may name only a position, and then opens all of its rows. */
const isOpen = (message: Message) => [placeOf(message), nameOf(message)].includes(param("open"));

const TOPIC: TableColumn<Message> = {
  title: "Topic",
  look: "code",
  cell: (message) => <Value of={message.topic} />,
};

const SENT: TableColumn<Message> = {
  title: "Broker time",
  cell: (message) => time(message.sent_at),
};

/** Those to choose among; none if the source has only one, and the address names no other. */
function topicsOf(source: string): string[] {
  const declared = sources.value.get(source)?.topic?.split(",") ?? [];
  const topics = new Set(
    [...declared.map((topic) => topic.trim()), param("topic")].filter(Boolean),
  );
  return topics.size > 1 ? [...topics] : [];
}

function columnsFor(paths: string[], showsTopic: boolean): TableColumn<Message>[] {
  return [
    ...(showsTopic ? [TOPIC] : []),
    {
      title: "Partition:offset",
      look: "code",
      cell: (message) => (
        <Opener name="open" value={nameOf(message)}>
          {placeOf(message)}
        </Opener>
      ),
    },
    { title: "Landed", cell: (message) => time(message.landed_at) },
    ...(param("window") === "sent_at" ? [SENT] : []),
    { title: "Key", look: "code", cell: (message) => <Value of={message.key} /> },
    ...paths.map(
      (path, position): TableColumn<Message> => ({
        title: (
          <Opener name="values" value={path}>
            {path}
          </Opener>
        ),
        look: "code",
        cell: (message) => <Value of={message.cells[position]} />,
      }),
    ),
    { title: "Value", look: "code wide", cell: (message) => <Value of={message.preview} /> },
  ];
}

function List({ source, body }: { source: string; body: { columns: string[] } }) {
  const [cursors, setCursors] = useState<unknown[]>([]);
  const [renewals, setRenewals] = useState(0);
  const page = useApi<{ messages: Message[]; cursor: unknown }>(`sources/${source}/messages`, {
    body: { ...body, cursor: cursors.at(-1) },
    renewOn: renewals,
  });
  const next = page.data?.cursor;
  return (
    <Card
      title={cursors.length > 0 ? `Page ${cursors.length + 1}` : "Newest first"}
      actions={
        <>
          <Filter
            name="limit"
            all="50 a page"
            options={["200", "500"]}
            label={(size) => `${size} a page`}
          />
          {cursors.length === 0 ? (
            <button type="button" onClick={() => setRenewals(renewals + 1)}>
              Refresh
            </button>
          ) : (
            <button type="button" onClick={() => setCursors(cursors.slice(0, -1))}>
              Newer
            </button>
          )}
          <button type="button" disabled={!next} onClick={() => setCursors([...cursors, next])}>
            Older
          </button>
        </>
      }
    >
      <Loaded from={page}>
        {({ messages }) => (
          <Table
            rows={messages}
            pageSize={500}
            columns={columnsFor(
              body.columns,
              topicsOf(source).length > 0 ||
                new Set(messages.map((message) => message.topic)).size > 1,
            )}
            detail={(message) => isOpen(message) && <Record source={source} of={message} />}
            empty={
              <Empty title="No messages">
                These come from the landing table, so they reach back no further than its TTL.
              </Empty>
            }
          />
        )}
      </Loaded>
    </Card>
  );
}

export function Messages({ name }: { name: string }) {
  if (sources.value.get(name)?.kind !== "kafka")
    return <NotFound what="Kafka source" name={name} />;
  const body = {
    ...messageQuery(),
    columns: columnPaths(),
    limit: Number(param("limit")) || null,
  };
  return (
    <Page title="Messages" parent={[name, link(["sources", name])]}>
      <SourceProblems of={[name]} />
      {param("partition") && param("offset") && <LinkedMessage source={name} />}
      <Card>
        <MessageForm topics={topicsOf(name)} />
      </Card>
      {body.columns.includes(param("values")) && (
        <CommonValues source={name} path={param("values")} />
      )}
      <List key={JSON.stringify(body)} source={name} body={body} />
    </Page>
  );
}
