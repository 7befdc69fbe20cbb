import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useApi } from "../api/hooks";
import { models, project, revision, sources, warehouse } from "../api/store";
import type { ModelDetail } from "../api/types";
import { Ago, Facts, Page, Status } from "../components/basics";
import { choice, Filter, Switch, Tabs } from "../components/controls";
import { Empty, WithSnapshot } from "../components/states";
import { modelState, modelsOf, nodeLink, readersOf, sourceState, sourceStatus } from "../facts";
import { bytes, count } from "../format";
import { physicalDrawing, projectDrawing, scopeDrawing } from "../graph/drawings";
import { type Drawing, Graph, lineageOf, only } from "../graph/graph";
import { Trace } from "../graph/trace";
import { link, param, setParams, visit } from "../router";
import { NoModels } from "./catalog";
import { SourceProblems } from "./problems";
import { Activity, Drift, lagText, PlanButton, rateText } from "./signals";

const VIEWS = { logical: "Models", physical: "Relations" };

function Panel(props: { title: string; children: ComponentChildren }) {
  return (
    <aside class="inspector" aria-label="Selected node">
      <header class="row">
        <h2>{props.title}</h2>
        <button
          type="button"
          class="icon"
          title="Close"
          onClick={() => (param("column") ? visit : setParams)({ node: "", column: "" })}
        >
          <X />
        </button>
      </header>
      {props.children}
    </aside>
  );
}

function ModelFacts({ name }: { name: string }) {
  const state = modelState(name);
  return (
    <Facts
      of={{
        Activity: <Activity of={name} />,
        Freshness: state?.freshness && <Status of={state.freshness} />,
        Rows: state?.rows !== undefined && count(state.rows),
        "Newest row": state?.newest && <Ago at={state.newest} inSnapshot />,
        Drift: <Drift of={name} />,
        Pipeline: models.value.get(name)?.pipeline,
      }}
    />
  );
}

function SourceFacts({ name }: { name: string }) {
  return (
    <Facts
      of={{
        State: <Status of={sourceStatus(name)} />,
        Rows: count(sourceState(name)?.rows),
        Rate: rateText(name),
        "Last arrival": <Ago at={sourceState(name)?.newest} inSnapshot />,
        Lag: sources.value.get(name)?.kind === "kafka" && lagText(name),
      }}
    />
  );
}

function NodePanel({ name }: { name: string }) {
  const source = sources.value.get(name);
  const detail = useApi<ModelDetail>(source ? null : `models/${name}`, { renewOn: revision.value });
  const columns = source?.columns ?? detail.data?.columns ?? [];
  return (
    <Panel title={name}>
      {source && <SourceProblems of={[name]} />}
      {source ? <SourceFacts name={name} /> : <ModelFacts name={name} />}
      <div class="row">
        <a class="button" href={nodeLink(name)}>
          Open
        </a>
        <PlanButton select={source ? readersOf(name).map((reader) => reader.name) : [name]} />
      </div>
      {columns.length > 0 && <h6>Click a column to trace it</h6>}
      <div class="choices">
        {columns.map((column) => (
          <button
            key={column.name}
            type="button"
            class="bare"
            aria-pressed={param("column") === column.name}
            onClick={() => visit({ column: param("column") !== column.name && column.name })}
          >
            <code>{column.name}</code>
            <code class="dim">{column.type}</code>
          </button>
        ))}
      </div>
    </Panel>
  );
}

function RelationPanel({ name }: { name: string }) {
  const relation = warehouse.value?.relations.find((item) => item.name === name);
  if (!relation) return null;
  const { owner, deployment } = relation;
  return (
    <Panel title={name}>
      <Facts
        of={{
          Engine: relation.engine,
          Rows: count(relation.rows),
          Size: bytes(relation.bytes),
          "Belongs to": owner ? <a href={nodeLink(owner)}>{owner}</a> : "nothing in this project",
          Deployment: deployment && <a href={link(["deployments", deployment])}>{deployment}</a>,
        }}
      />
    </Panel>
  );
}

function Legend() {
  return (
    <p class="legend">
      {["driving", "reference", "mutable", "moving"].map((kind) => (
        <span key={kind}>
          <svg width="26" height="8" aria-hidden="true">
            <path class={`edge ${kind}`} d="M0 4h26" />
          </svg>
          {kind === "moving" ? "rows moving" : kind}
        </span>
      ))}
    </p>
  );
}

function Canvas({ of }: { of: Drawing }) {
  const node = param("node");
  const isFocused = param("focus") && of.nodes.some((item) => item.id === node);
  if (of.nodes.length === 0) return <Empty title="Nothing has been built yet" />;
  return (
    <Graph
      of={isFocused ? only(of, lineageOf(node, of.edges)) : of}
      selected={node}
      onSelect={(id) => setParams({ node: id })}
    >
      <Legend />
    </Graph>
  );
}

function Logical() {
  const [node, column, pipeline] = [param("node"), param("column"), param("pipeline")];
  const isKnown = models.value.has(node) || sources.value.has(node);
  if (models.value.size + sources.value.size === 0) return <NoModels />;
  return (
    <>
      {isKnown && column ? (
        <Trace
          of={{ owner: node, column }}
          onSelect={(key) => visit({ node: key.owner, column: key.column })}
        />
      ) : (
        <Canvas
          of={
            pipeline
              ? scopeDrawing(modelsOf(pipeline).map((model) => model.name))
              : projectDrawing()
          }
        />
      )}
      {isKnown && <NodePanel name={node} />}
    </>
  );
}

export function Lineage() {
  const isPhysical = choice("view", VIEWS) === "physical";
  const isTracing = !isPhysical && param("column") !== "";
  return (
    <Page
      title="Lineage"
      fills
      tags={
        isTracing && (
          <span class="dim">
            of column <code>{`${param("node")}.${param("column")}`}</code>
          </span>
        )
      }
      actions={
        isTracing ? (
          <button type="button" onClick={() => visit({ column: "" })}>
            Back to the models
          </button>
        ) : (
          <>
            {param("node") && <Switch name="focus">Hide the rest</Switch>}
            {!isPhysical && (
              <Filter
                name="pipeline"
                all="All pipelines"
                options={project.value?.pipelines.map((item) => item.name) ?? []}
              />
            )}
            <Tabs name="view" of={VIEWS} look="segments" />
          </>
        )
      }
    >
      <div class="card canvas">
        {isPhysical ? (
          <WithSnapshot>
            {() => (
              <>
                <Canvas of={physicalDrawing()} />
                <RelationPanel name={param("node")} />
              </>
            )}
          </WithSnapshot>
        ) : (
          <Logical />
        )}
      </div>
    </Page>
  );
}
