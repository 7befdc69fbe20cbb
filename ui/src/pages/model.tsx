import { useApi } from "../api/hooks";
import { models, pipelines, revision } from "../api/store";
import type { Cell, Column, Model, ModelDetail } from "../api/types";
import { Ago, Card, Facts, Links, Page, Stat, Status, Tag } from "../components/basics";
import { Sql } from "../components/code";
import { choice, Tabs } from "../components/controls";
import { Empty, Loaded, NotFound, Notice } from "../components/states";
import { Opener, Rows, Table } from "../components/table";
import {
  checksOf,
  deadLetterCount,
  driftOf,
  modelState,
  modelStatus,
  nodeLink,
  readersOf,
} from "../facts";
import { bytes, compact, count, fromUtc, time, words } from "../format";
import { Trace } from "../graph/trace";
import { link, param } from "../router";
import { Letters } from "./letters";
import { Problems, problemsWhere } from "./problems";
import { CheckTable } from "./quality";
import { Activity, activityOrigin, PlanButton } from "./signals";

const ANCHORS: Record<Model["anchor"], string> = {
  eligible: "Models below it can be replayed from this table.",
  aggregate: "It aggregates, so its rows have no position to replay from.",
  mutable_ref: "It reads a mutable reference, so a replay could give other rows.",
  never: "Its header says replay_anchor never.",
  lineage_loss: "It does not pass on the source's replay columns.",
  view: "No rows flow through it.",
  several_streams: "It holds the rows of several streams, whose positions do not mix.",
  stores_nothing: "It stores nothing, so a replay starts above it.",
  refreshed: "It is refreshed on a schedule, and never replayed.",
};

export function ColumnTable({ owner, of }: { owner: string; of: Column[] }) {
  return (
    <Table
      rows={of}
      keyOf={(column) => column.name}
      detail={(column) =>
        param("column") === column.name && <Trace of={{ owner, column: column.name }} />
      }
      columns={[
        {
          title: "Column",
          look: "code",
          cell: (column) => (
            <Opener name="column" value={column.name}>
              {column.name}
            </Opener>
          ),
        },
        {
          title: "Type",
          look: "code",
          cell: (column) => (
            <span class="type" title={column.type}>
              {column.type}
            </span>
          ),
        },
        {
          title: "",
          look: "wide",
          cell: (column) => (
            <span class="dim">
              {column.description} {column.storage && <code>{column.storage}</code>}
            </span>
          ),
        },
      ]}
    />
  );
}

function Definition({ model, detail }: { model: Model; detail: ModelDetail }) {
  const { backing, query_since: since } = modelState(model.name) ?? {};
  const settings = Object.entries(detail.settings).map(([name, value]) => `${name} = ${value}`);
  const feeders = [...models.value.values()]
    .filter((other) => other.into === model.name)
    .map((other) => other.name);
  const code = (text: string | null | undefined) => (text ? <code>{text}</code> : null);
  return (
    <div class="split">
      <Card title="Columns" actions={<small class="dim">Click one to trace it</small>}>
        <ColumnTable owner={model.name} of={detail.columns} />
      </Card>
      <div class="stack">
        <Card title="Storage">
          <Facts
            of={{
              Relation: code(model.relation),
              "Backed by": backing !== model.relation && code(backing),
              Engine: code(model.engine),
              "Order by": code(detail.order_by.join(", ")),
              "Partition by": code(detail.partition_by),
              TTL: code(detail.ttl),
              ...Object.fromEntries(detail.details.map(({ label, text }) => [label, code(text)])),
              Settings: code(settings.join(", ")),
              "Query since":
                since &&
                `${time(fromUtc(since))}. It was changed without a replay, so older rows are of an earlier query.`,
              "Bad rows":
                ["table", "feeder"].includes(model.kind) &&
                (detail.quarantines ? "go to the dead letters" : "fail the insert"),
            }}
          />
        </Card>
        <Card title="In the project">
          <Facts
            of={{
              Pipeline: <a href={link(["pipelines", model.pipeline])}>{model.pipeline}</a>,
              Reads: <Links names={model.inputs.map((input) => input.name)} to={nodeLink} />,
              Fills: model.into && <Links names={[model.into]} to={nodeLink} />,
              "Also filled by": feeders.length > 0 && <Links names={feeders} to={nodeLink} />,
              "Read by": (
                <Links names={readersOf(model.name).map((reader) => reader.name)} to={nodeLink} />
              ),
              Anchor: model.anchor !== "view" && (
                <>
                  <Status of={model.anchor} />
                  <p class="dim">{ANCHORS[model.anchor]}</p>
                </>
              ),
            }}
          />
        </Card>
      </div>
    </div>
  );
}

function Query({ model, detail }: { model: Model; detail: ModelDetail }) {
  const forms = { file: "As written", compiled: "Compiled", definition: "DDL" };
  if (model.kind === "seed")
    return (
      <Card title={<code>{model.path}</code>}>
        <Sql of={detail.definition} isNumbered />
      </Card>
    );
  return (
    <Card
      title={<code>{model.path}</code>}
      actions={<Tabs name="form" of={forms} look="segments" />}
    >
      <Sql of={detail[choice("form", forms)]} isNumbered />
    </Card>
  );
}

function SampleRows({ name }: { name: string }) {
  const sample = useApi<{ columns: Column[]; rows: Cell[][] }>(`models/${name}/rows`, {
    renewOn: modelState(name)?.backing,
  });
  if (sample.failure?.status === 404)
    return (
      <Card>
        <Empty title="This model has not been built" />
      </Card>
    );
  return (
    <Card title="Sample rows" actions={<small class="dim">Up to 50, in no particular order</small>}>
      <Loaded from={sample}>
        {({ columns, rows }) => (
          <Rows
            names={columns.map((column) => column.name)}
            rows={rows}
            empty={<Empty title="It has no rows yet" />}
          />
        )}
      </Loaded>
    </Card>
  );
}

function Figures({ model }: { model: Model }) {
  const state = modelState(model.name);
  if (!state?.activity && model.kind !== "table") return null;
  return (
    <div class="stats">
      <Stat label="Rows" value={count(state?.rows)} />
      <Stat label="Size on disk" value={bytes(state?.bytes)} />
      <Stat
        label="Newest row"
        value={<Ago at={state?.newest} inSnapshot />}
        note={state?.freshness && <Status of={state.freshness} />}
      />
      <Stat
        label="Last 2 minutes"
        value={words(modelStatus(model.name))}
        note={activityOrigin(model.name)}
      />
    </div>
  );
}

/** Problems that the model's page says in its own way. */
const SHOWN_IN_PLACE = ["not_built", "changed", "dead_letters"];

/** Its own, and whatever stops its source. */
function ModelProblems({ of }: { of: Model }) {
  const problems = problemsWhere(
    ({ kind, severity, source, models }) =>
      !SHOWN_IN_PLACE.includes(kind) &&
      (models.includes(of.name) ||
        (severity === "error" && source !== null && source === of.source)),
  );
  const error = modelState(of.name)?.activity?.error;
  return (
    <>
      <Problems of={problems} />
      {error && problems.length === 0 && (
        <Notice tone="bad">Its last insert failed: {error}</Notice>
      )}
    </>
  );
}

function Standing({ name }: { name: string }) {
  const drift = driftOf(name);
  if (modelStatus(name) === "not_built")
    return <Notice tone="info">This model has not been built or published yet.</Notice>;
  if (drift.includes("unknown"))
    return <Notice tone="info">There is no record of the query that built this table.</Notice>;
  return (
    drift.length > 0 && (
      <Notice tone="warn">
        The live version differs from the file: {drift.map(words).join(", ")}.
      </Notice>
    )
  );
}

export function ModelPage({ name }: { name: string }) {
  const model = models.value.get(name);
  const detail = useApi<ModelDetail>(model ? `models/${name}` : null, { renewOn: revision.value });
  if (!model) return <NotFound what="model" name={name} />;
  const tabs: Record<string, preact.ComponentChildren> = {
    columns: "Columns",
    sql: "SQL",
    rows: "Sample rows",
    checks: (
      <>
        Checks <Tag>{checksOf(name).length}</Tag>
      </>
    ),
  };
  if (detail.data?.quarantines || deadLetterCount(name))
    tabs.letters = (
      <>
        Dead letters <Tag>{compact(deadLetterCount(name))}</Tag>
      </>
    );
  const tab = choice("tab", tabs);
  return (
    <Page
      title={name}
      parent={["Catalog", "/catalog"]}
      about={model.description}
      tags={
        <>
          <Activity of={name} />
          {pipelines.value.get(model.pipeline)?.mode === "virtual" && (
            <Tag tone="info">virtual</Tag>
          )}
        </>
      }
      actions={
        <>
          <a class="button" href={link(["lineage"], { node: name })}>
            Show in lineage
          </a>
          <PlanButton select={[name]} />
        </>
      }
    >
      <ModelProblems of={model} />
      <Standing name={name} />
      <Figures model={model} />
      <Tabs name="tab" of={tabs} />
      {tab === "columns" && (
        <Loaded from={detail}>{(data) => <Definition model={model} detail={data} />}</Loaded>
      )}
      {tab === "sql" && (
        <Loaded from={detail}>{(data) => <Query model={model} detail={data} />}</Loaded>
      )}
      {tab === "rows" && <SampleRows name={name} />}
      {tab === "checks" && (
        <Card>
          <CheckTable
            of={checksOf(name)}
            empty={<Empty title="No test or audit covers this model" />}
          />
        </Card>
      )}
      {tab === "letters" && (
        <Letters name={name} source={model.source} note="The newest 100 rows that failed a cast" />
      )}
    </Page>
  );
}
