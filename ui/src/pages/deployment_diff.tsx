import { useState } from "preact/hooks";
import { useApi } from "../api/hooks";
import { warehouse } from "../api/store";
import type { DataDiff, DeploymentDiff, RelationDiff } from "../api/types";
import { Ago, Card, Status, Tag } from "../components/basics";
import { Diff } from "../components/code";
import { Empty, Loaded, Notice } from "../components/states";
import { Rows, Table } from "../components/table";
import { count, counted } from "../format";
import { param, setParams } from "../router";

function columnChanges({ from_columns, to_columns }: RelationDiff): string[] {
  if (from_columns.length === 0 || to_columns.length === 0) return [];
  const before = new Map(from_columns.map((column) => [column.name, column.type]));
  const after = new Set(to_columns.map((column) => column.name));
  return [
    ...to_columns
      .filter(({ name, type }) => before.get(name) !== type)
      .map(({ name, type }) =>
        before.has(name)
          ? `~ column ${name}: ${before.get(name)} -> ${type}`
          : `+ column ${name} ${type}`,
      ),
    ...from_columns
      .filter(({ name }) => !after.has(name))
      .map(({ name, type }) => `- column ${name} ${type}`),
  ];
}

const differenceCount = (data: DataDiff) =>
  data.changed_row_count + data.only_from_row_count + data.only_to_row_count;

function OneSided({ of, side }: { of: DataDiff; side: "from" | "to" }) {
  const names = of.columns.map((column) => column.name);
  const rows = of.samples
    .filter((sample) => !sample[side === "from" ? "to" : "from"])
    .map((sample) => names.map((name) => sample[side]?.[name] ?? null));
  const total = side === "from" ? of.only_from_row_count : of.only_to_row_count;
  if (total === 0) return null;
  return (
    <>
      <p>
        <strong>
          {counted(total, "row")} only in{" "}
          {side === "from" ? "what is published" : "this deployment"}
        </strong>
      </p>
      {rows.length > 0 && <Rows names={names} rows={rows} />}
    </>
  );
}

function Values({ of }: { of: DataDiff }) {
  if (of.error_message)
    return <Notice tone="warn">The rows could not be compared: {of.error_message}</Notice>;
  const differing = of.columns.filter((column) => column.differing_value_count > 0);
  const changes = of.samples.flatMap(({ key, from, to }) =>
    differing
      .filter(({ name }) => from && to && from[name] !== to[name])
      .map(({ name }) => [key, name, from?.[name] ?? null, to?.[name] ?? null]),
  );
  return (
    <>
      {differenceCount(of) === 0 && (
        <p>
          <strong>The same rows</strong>, in the columns that both have
        </p>
      )}
      {differing.length > 0 && (
        <div class="row">
          <strong>
            {of.matched_by
              ? `${counted(of.changed_row_count, "row")} changed`
              : "Values were replaced"}
          </strong>
          {differing.map((column) => (
            <Tag
              key={column.name}
              tone="warn"
            >{`${column.name}: ${count(column.differing_value_count)}`}</Tag>
          ))}
        </div>
      )}
      {changes.length > 0 && (
        <Rows names={["Key", "Column", "Published", "This deployment"]} rows={changes} />
      )}
      <OneSided of={of} side="from" />
      <OneSided of={of} side="to" />
      <small class="dim">
        {of.matched_by ? `Matched by (${of.matched_by})` : "Compared as whole rows"},{" "}
        {of.cutoff_column ? `up to a common ${of.cutoff_column}` : "as they are now"}
      </small>
    </>
  );
}

/** Only values that were compared can be "unchanged". They beat counts, which move under traffic. */
function Verdict({ of }: { of: RelationDiff }) {
  if (of.status !== "changed" && of.status !== "unchanged") return <Status of={of.status} />;
  if (columnChanges(of).length > 0) return <Status of="changed" />;
  if (of.data && !of.data.error_message)
    return <Status of={differenceCount(of.data) > 0 ? "changed" : "unchanged"} />;
  if (of.status === "unchanged") return <Status of="values_not_compared" />;
  const isCounted = of.from_row_count !== null && of.to_row_count !== null;
  return (
    <Status
      of="changed"
      label={isCounted && of.from_row_count !== of.to_row_count ? "row counts differ" : undefined}
    />
  );
}

function isOutdated({ at, stored_rows }: DeploymentDiff): boolean {
  const snapshot = warehouse.value;
  if (!snapshot || snapshot.now <= at) return false;
  return snapshot.relations.some(
    ({ name, rows }) => rows !== null && (stored_rows[name] ?? rows) !== rows,
  );
}

const TITLE = "Against what is published";

/** It is made again by itself when something else is published, but not for each new row. */
export function Comparison({ id, published }: { id: string; published: string[] }) {
  const data = param("data") !== "";
  const [round, setRound] = useState(0);
  const answer = useApi<DeploymentDiff>(published.length > 0 ? `deployments/${id}/diff` : null, {
    body: { data },
    resetOn: [published, round],
  });
  if (published.length === 0)
    return (
      <Card title={TITLE}>
        <Empty title="Nothing is published yet">So there is nothing to compare it with.</Empty>
      </Card>
    );
  return (
    <Card
      title={TITLE}
      actions={
        <>
          <small class="dim">
            {answer.isLoading && "Reading both versions…"}
            {answer.data && (
              <>
                Compared <Ago at={answer.data.at} />
              </>
            )}
          </small>
          <button type="button" disabled={answer.isLoading} onClick={() => setRound(round + 1)}>
            Compare again
          </button>
          {!data && (
            <button type="button" onClick={() => setParams({ data: true })}>
              Compare the values
            </button>
          )}
        </>
      }
    >
      {answer.data && isOutdated(answer.data) && (
        <div class="padded">
          <Notice tone="warn">The tables have changed since they were compared.</Notice>
        </div>
      )}
      <Loaded from={answer}>
        {({ relations }) => (
          <Table
            rows={relations.filter(
              (relation) => relation.from_physical_name !== relation.to_physical_name,
            )}
            empty={<Empty title="All of it is published" />}
            detail={(relation) =>
              (relation.data || columnChanges(relation).length > 0) && (
                <>
                  <Diff lines={columnChanges(relation)} />
                  {relation.data && <Values of={relation.data} />}
                </>
              )
            }
            columns={[
              { title: "Relation", look: "code wide", cell: (relation) => relation.logical_name },
              {
                title: data ? "Columns and values" : "Columns and row count",
                cell: (relation) => <Verdict of={relation} />,
              },
              {
                title: "Published rows",
                look: "number",
                cell: (relation) => count(relation.from_row_count),
              },
              {
                title: "Its rows",
                look: "number",
                cell: (relation) => count(relation.to_row_count),
              },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
