// One message, whole: beneath its row in the list, or above the list if the address names it.
import { X } from "lucide-preact";
import { useApi } from "../api/hooks";
import type { MessageFacts, MessagePlace } from "../api/types";
import { Card, Facts } from "../components/basics";
import { Text } from "../components/code";
import { Empty, Loaded, Notice } from "../components/states";
import { Opener, Table, Value } from "../components/table";
import { bytes, count, time } from "../format";
import { param, setParams } from "../router";

type Entire = MessageFacts & { value: string; header_names: string[]; header_values: string[] };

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

export function Record({ source, of }: { source: string; of: MessagePlace }) {
  const answer = useApi<Entire>(`sources/${source}/message`, {
    body: { topic: of.topic, partition: of.partition, offset: of.offset, record: of.record },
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

type Candidate = MessageFacts & { preview: string };

/** A partition and an offset may be in each topic, and a message may hold several records. */
function Candidates({ source, of }: { source: string; of: Candidate[] }) {
  return (
    <Table
      rows={of}
      keyOf={(message) => message.record}
      detail={(message) =>
        param("chosen") === message.record && <Record source={source} of={message} />
      }
      columns={[
        {
          title: "Topic",
          look: "code",
          cell: (message) => (
            <Opener name="chosen" value={message.record}>
              <Value of={message.topic} />
            </Opener>
          ),
        },
        { title: "Key", look: "code", cell: (message) => <Value of={message.key} /> },
        { title: "Value", look: "code wide", cell: (message) => <Value of={message.preview} /> },
      ]}
    />
  );
}

function Found(props: { source: string; records: Candidate[]; hasMore: boolean }) {
  const { source, records } = props;
  if (!records[0])
    return (
      <Empty title="That message is not in the landing table">
        It has not landed yet, or it has expired, or it could not be read.
      </Empty>
    );
  if (records.length === 1)
    return (
      <div class="padded">
        <Record source={source} of={records[0]} />
      </div>
    );
  return (
    <>
      <p class="padded">
        {props.hasMore && "More than "}
        {count(records.length)} records have this partition and offset.
      </p>
      <Candidates source={source} of={records} />
    </>
  );
}

/** The message of `?topic=&partition=&offset=&record=`, of which the first and last are optional. */
export function LinkedMessage({ source }: { source: string }) {
  const place = {
    topic: param("topic") || null,
    partition: param("partition"),
    offset: param("offset"),
    record: param("record") || null,
  };
  const answer = useApi<{ records: Candidate[]; has_more: boolean }>(`sources/${source}/records`, {
    body: place,
  });
  const close = () => setParams({ partition: "", offset: "", record: "", chosen: "" });
  return (
    <Card
      title={`Message ${place.partition}:${place.offset}${place.topic ? ` of ${place.topic}` : ""}`}
      actions={
        <button type="button" class="icon" title="Close" onClick={close}>
          <X />
        </button>
      }
    >
      <Loaded from={answer}>
        {({ records, has_more }) => <Found source={source} records={records} hasMore={has_more} />}
      </Loaded>
    </Card>
  );
}
