import { useApi } from "../api/hooks";
import type { DeadLetters } from "../api/types";
import { Card } from "../components/basics";
import { Text } from "../components/code";
import { Empty, Loaded, Notice } from "../components/states";
import { Opener, Table, Value } from "../components/table";
import { deadLetterCount } from "../facts";
import { fromUtc, time } from "../format";
import { link, param } from "../router";

type Letter = DeadLetters["letters"][number];

/** A payload's values are all text. */
function topicOf(letter: Letter): string | undefined {
  try {
    return JSON.parse(letter.payload).kafka_topic || undefined;
  } catch {
    return undefined;
  }
}

const place = (letter: Letter) => `${letter.kafka_partition}:${letter.kafka_offset}`;

/** The records of a message, and the topics of a source, share a time and a position. */
function withKeys(letters: Letter[]) {
  const seen = new Map<string, number>();
  return letters.map((letter) => {
    const shared = `${letter.quarantined_at} ${place(letter)}`;
    const earlier = seen.get(shared) ?? 0;
    seen.set(shared, earlier + 1);
    return { ...letter, key: earlier ? `${shared} ${earlier}` : shared };
  });
}

function Commands({ name }: { name: string }) {
  const command = (verb: string) => <code>{`stb dead-letters ${verb} -s ${name}`}</code>;
  return (
    <Notice tone="info">
      <p>
        Once the cause is put right and built, {command("retry")} takes in what passes, without a
        rebuild.
      </p>
      <p>
        {command("list")} counts them by cause, and {command("purge")} deletes them.
      </p>
    </Notice>
  );
}

/** Of a model, or of a source. `source` is where their messages can be looked at, if anywhere. */
export function Letters({
  name,
  source,
  note,
}: {
  name: string;
  source?: string | null;
  note: string;
}) {
  const answer = useApi<DeadLetters>(`models/${name}/dead-letters`, {
    renewOn: deadLetterCount(name),
  });
  return (
    <Card title="Dead letters" actions={<small class="dim">{note}</small>}>
      {deadLetterCount(name) > 0 && <Commands name={name} />}
      <Loaded from={answer}>
        {({ letters }) => (
          <Table
            rows={withKeys(letters)}
            empty={<Empty title="No row has been set aside" />}
            detail={(letter) => param("letter") === letter.key && <Text of={letter.payload} />}
            columns={[
              {
                title: "Set aside",
                cell: (letter) => (
                  <Opener name="letter" value={letter.key}>
                    {time(fromUtc(letter.quarantined_at))}
                  </Opener>
                ),
              },
              {
                title: "Failed columns",
                look: "code",
                cell: (letter) => letter.failed_columns.join(", "),
              },
              {
                title: "Message",
                cell: (letter) =>
                  letter.kafka_offset !== null &&
                  (!source ? (
                    place(letter)
                  ) : (
                    <a
                      href={link(["sources", source, "messages"], {
                        topic: topicOf(letter),
                        partition: letter.kafka_partition,
                        offset: letter.kafka_offset,
                      })}
                    >
                      {place(letter)}
                    </a>
                  )),
              },
              {
                title: "Values",
                look: "code wide",
                cell: (letter) => <Value of={letter.payload} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
