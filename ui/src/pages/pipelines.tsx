import { pipelines, project, sources } from "../api/store";
import type { Pipeline } from "../api/types";
import { Card, Page, Stat, Status, Tag } from "../components/basics";
import { SearchBox } from "../components/controls";
import { NotFound } from "../components/states";
import { Table } from "../components/table";
import { checksOf, ingestRate, modelState, modelsOf } from "../facts";
import { matches, UNKNOWN, words } from "../format";
import { scopeDrawing } from "../graph/drawings";
import { Graph } from "../graph/graph";
import { link, param } from "../router";
import { ModelTable, NoModels } from "./catalog";
import { SourceProblems } from "./problems";
import { NodeName, PlanButton, rateText } from "./signals";

const anchorCount = ({ name }: Pipeline) =>
  modelsOf(name).filter((model) => model.anchor === "eligible").length;
const boundaryOf = ({ source }: Pipeline) =>
  words(sources.value.get(source ?? "")?.boundary_mode ?? UNKNOWN);

function auditCount({ name }: Pipeline): number {
  const all = modelsOf(name).flatMap((model) => checksOf(model.name));
  return new Set(all.filter((check) => check.kind === "audit")).size;
}

function worstFreshness({ name }: Pipeline): string | undefined {
  const all = modelsOf(name).map((model) => modelState(model.name)?.freshness);
  return (["stalled", "lagging", "fresh"] as const).find((word) => all.includes(word));
}

function Marks({ of }: { of: Pipeline }) {
  return (
    <span class="row tight">
      <Tag tone={of.mode === "virtual" ? "info" : "plain"}>{of.mode}</Tag>
      {of.is_protected && <Tag tone="warn">protected</Tag>}
    </span>
  );
}

export function Pipelines() {
  const all = project.value?.pipelines ?? [];
  return (
    <Page title="Pipelines" actions={<SearchBox placeholder="Filter pipelines" />}>
      <SourceProblems />
      <Card>
        <Table
          rows={all.filter((item) => matches(param("q"), item.name, item.source))}
          empty={all.length === 0 ? <NoModels /> : undefined}
          columns={[
            {
              title: "Pipeline",
              order: (item) => item.name,
              cell: (item) => (
                <a class="name" href={link(["pipelines", item.name])}>
                  {item.name}
                </a>
              ),
            },
            { title: "Mode", cell: (item) => <Marks of={item} /> },
            {
              title: "Source",
              cell: (item) => (item.source ? <NodeName of={item.source} /> : UNKNOWN),
            },
            { title: "Boundary", cell: boundaryOf },
            {
              title: "Models",
              look: "number",
              order: (item) => modelsOf(item.name).length,
              cell: (item) => modelsOf(item.name).length,
            },
            { title: "Anchors", look: "number", cell: anchorCount },
            { title: "Audits", look: "number", cell: auditCount },
            {
              title: "Ingest",
              look: "number",
              order: (item) => ingestRate(item.source),
              cell: (item) => rateText(item.source),
            },
            { title: "Freshness", cell: (item) => <Status of={worstFreshness(item)} /> },
          ]}
        />
      </Card>
    </Page>
  );
}

export function PipelinePage({ name }: { name: string }) {
  const pipeline = pipelines.value.get(name);
  if (!pipeline) return <NotFound what="pipeline" name={name} />;
  const members = modelsOf(name);
  return (
    <Page
      title={name}
      parent={["Pipelines", "/pipelines"]}
      tags={<Marks of={pipeline} />}
      actions={<PlanButton select={[`pipeline:${name}`]} />}
    >
      <SourceProblems of={[pipeline.source]} />
      <div class="stats">
        <Stat
          label="Models"
          value={members.length}
          note={`${anchorCount(pipeline)} can anchor a replay`}
        />
        <Stat
          label="Ingest"
          value={rateText(pipeline.source)}
          note={pipeline.source && `from ${pipeline.source}, by ${boundaryOf(pipeline)}`}
        />
        <Stat label="Audits" value={auditCount(pipeline)} />
        <Stat
          label="Freshness"
          value={words(worstFreshness(pipeline) ?? UNKNOWN)}
          note="the worst of its models"
        />
      </div>
      <Card>
        <Graph of={scopeDrawing(members.map((model) => model.name))} />
      </Card>
      <Card>
        <ModelTable of={members} />
      </Card>
    </Page>
  );
}
