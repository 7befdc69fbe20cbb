import { project } from "../api/store";
import type { Model } from "../api/types";
import { Ago, Card, Page, Status } from "../components/basics";
import { Filter, SearchBox } from "../components/controls";
import { Empty } from "../components/states";
import { Table, type TableColumn } from "../components/table";
import { checksOf, driftOf, isFailing, modelState, modelStatus } from "../facts";
import { bytes, count, counted, matches, words } from "../format";
import { link, param } from "../router";
import { Activity, Audits, Drift, NodeName } from "./signals";

const STATES: Record<string, (model: Model) => boolean> = {
  changed: (model) => driftOf(model.name).length > 0,
  not_built: (model) => modelStatus(model.name) === "not_built",
  moving: (model) => modelStatus(model.name) === "moving",
  idle: (model) => modelStatus(model.name) === "idle",
  stalled: (model) =>
    modelStatus(model.name) === "stalled" || modelState(model.name)?.freshness === "stalled",
  lagging: (model) => modelState(model.name)?.freshness === "lagging",
  failing_checks: (model) => checksOf(model.name).some(isFailing),
};

function columns(hasFreshness: boolean, showsPipeline: boolean): TableColumn<Model>[] {
  const state = (model: Model) => modelState(model.name);
  const all: (TableColumn<Model> | false)[] = [
    { title: "Model", order: (model) => model.name, cell: (model) => <NodeName of={model.name} /> },
    showsPipeline && {
      title: "Pipeline",
      order: (model) => model.pipeline,
      cell: (model) => (
        <a class="quiet" href={link(["pipelines", model.pipeline])}>
          {model.pipeline}
        </a>
      ),
    },
    {
      title: "Engine",
      cell: (model) => (
        <span class="dim" title={state(model)?.backing ?? model.relation}>
          {model.engine?.split("(")[0] ?? (model.kind === "dictionary" ? "Dictionary" : "View")}
        </span>
      ),
    },
    {
      title: "Activity",
      order: (model) => modelStatus(model.name),
      cell: (model) => <Activity of={model.name} />,
    },
    hasFreshness && {
      title: "Freshness",
      cell: (model) => <Status of={state(model)?.freshness} />,
    },
    {
      title: "Rows",
      look: "number",
      order: (model) => state(model)?.rows,
      cell: (model) => count(state(model)?.rows),
    },
    {
      title: "Size",
      look: "number",
      order: (model) => state(model)?.bytes,
      cell: (model) => bytes(state(model)?.bytes),
    },
    {
      title: "Newest row",
      look: "number",
      order: (model) => state(model)?.newest,
      cell: (model) => <Ago at={state(model)?.newest} inSnapshot />,
    },
    { title: "Audits", cell: (model) => <Audits of={model.name} /> },
    { title: "Drift", cell: (model) => <Drift of={model.name} /> },
  ];
  return all.filter((column) => column !== false);
}

export function ModelTable({
  of,
  showsPipeline = false,
}: {
  of: Model[];
  showsPipeline?: boolean;
}) {
  const hasFreshness = of.some((model) => modelState(model.name)?.freshness);
  return (
    <Table rows={of} columns={columns(hasFreshness, showsPipeline)} keyOf={(model) => model.name} />
  );
}

export function NoModels() {
  return (
    <Empty title="The project has no models yet">
      A model is a <code>.sql</code> file in a folder of <code>pipelines/</code>.
    </Empty>
  );
}

export function Catalog() {
  const { models = [], pipelines = [] } = project.value ?? {};
  const isInState = Object.hasOwn(STATES, param("state")) ? STATES[param("state")] : undefined;
  const shown = models.filter(
    (model) =>
      matches(param("q"), model.name, model.relation, model.description, model.engine) &&
      (!param("pipeline") || model.pipeline === param("pipeline")) &&
      (isInState?.(model) ?? true),
  );
  return (
    <Page
      title="Catalog"
      tags={<span class="dim">{counted(shown.length, "model")}</span>}
      actions={
        <>
          <SearchBox placeholder="Filter models" />
          <Filter
            name="pipeline"
            all="All pipelines"
            options={pipelines.map((pipeline) => pipeline.name)}
          />
          <Filter name="state" all="Any state" options={Object.keys(STATES)} label={words} />
        </>
      }
    >
      <Card>{models.length > 0 ? <ModelTable of={shown} showsPipeline /> : <NoModels />}</Card>
    </Page>
  );
}
