import { useApi } from "../api/hooks";
import type { DeadLetters } from "../api/types";
import { Card } from "../components/basics";
import { Text } from "../components/code";
import { Empty, Loaded } from "../components/states";
import { Opener, Table, Value } from "../components/table";
import { deadLetterCount } from "../facts";
import { fromUtc, time } from "../format";
import { link, param } from "../router";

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
  type Letter = DeadLetters["letters"][number];
  const place = (letter: Letter) => `${letter.kafka_partition}:${letter.kafka_offset}`;
  const keyOf = (letter: Letter) => `${letter.quarantined_at} ${place(letter)}`;
  return (
    <Card title="Dead letters" actions={<small class="dim">{note}</small>}>
      <Loaded from={answer}>
        {({ letters }) => (
          <Table
            rows={letters}
            empty={<Empty title="No row has been set aside" />}
            detail={(letter) => param("letter") === keyOf(letter) && <Text of={letter.payload} />}
            columns={[
              {
                title: "Set aside",
                cell: (letter) => (
                  <Opener name="letter" value={keyOf(letter)}>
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
                        partitions: letter.kafka_partition,
                        window: "offsets",
                        first: letter.kafka_offset,
                        last: letter.kafka_offset,
                        open: place(letter),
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
