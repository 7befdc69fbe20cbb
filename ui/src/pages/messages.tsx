import { useState } from "preact/hooks";
import { useApi } from "../api/hooks";
import { sources } from "../api/store";
import type { MessageFacts } from "../api/types";
import { Card, Facts, Page } from "../components/basics";
import { Text } from "../components/code";
import { Filter } from "../components/controls";
import { Empty, Loaded, NotFound, Notice } from "../components/states";
import { Opener, Table, type TableColumn, Value } from "../components/table";
import { bytes, compact, time } from "../format";
import { link, listIn, param } from "../router";
import { addFilter, MessageForm, messageQuery } from "./message_query";

type Message = MessageFacts & { preview: string; cells: (string | null)[] };
type Whole = MessageFacts & { value: string; header_names: string[]; header_values: string[] };

const LARGEST_RECORD = 16 * 1024 * 1024;
const LARGEST_INDENTED = 256 * 1024;

/** Indents JSON without parsing its values, which would round large numbers. */
function indented(text: string): string {
  try {
    if (text.length > LARGEST_INDENTED) return text;
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${"  ".repeat(Math.min(depth, 32))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\[\s*\]|\{\s*\}|[[\]{},:]|\s+/g, (token) => {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") depth--;
    if (["{", "[", ","].includes(token)) return token + newLine();
    if (["}", "]"].includes(token)) return newLine() + token;
    return token === ":" ? ": " : token.trim();
  });
}

function Record({ source, of }: { source: string; of: Message }) {
  const answer = useApi<Whole>(`sources/${source}/message`, {
    body: { partition: of.partition, offset: of.offset, record: of.record },
  });
  return (
    <Loaded from={answer}>
      {(whole) => (
        <div class="split">
          <div class="stack">
            {whole.bytes > LARGEST_RECORD && (
              <Notice tone="warn">Only the first 16 MiB are shown.</Notice>
            )}
            <Text of={indented(whole.value)} />
          </div>
          <Facts
            of={{
              Key: (
                <code>
                  <Value of={whole.key} />
                </code>
              ),
              Topic: whole.topic || null,
              Size: bytes(whole.bytes),
              "Broker time": time(whole.sent_at),
              Landed: time(whole.landed_at),
              Headers: whole.header_names.length > 0 && (
                <pre>
                  {whole.header_names
                    .map((name, at) => `${name}: ${whole.header_values[at]}`)
                    .join("\n")}
                </pre>
              ),
            }}
          />
        </div>
      )}
    </Loaded>
  );
}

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
                <Value of={value} /> <span class="dim">{compact(count)}</span>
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

function columnsFor(paths: string[]): TableColumn<Message>[] {
  return [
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
            columns={columnsFor(body.columns)}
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
    columns: listIn("columns"),
    limit: Number(param("limit")) || null,
  };
  return (
    <Page title="Messages" parent={[name, link(["sources", name])]}>
      <Card>
        <MessageForm />
      </Card>
      {body.columns.includes(param("values")) && (
        <CommonValues source={name} path={param("values")} />
      )}
      <List key={JSON.stringify(body)} source={name} body={body} />
    </Page>
  );
}
