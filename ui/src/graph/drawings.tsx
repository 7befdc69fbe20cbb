// The project, the warehouse and a column's lineage, each as nodes and edges.
import {
  BookOpen,
  Columns3,
  Database,
  Eye,
  FileSpreadsheet,
  Merge,
  Radio,
  RefreshCw,
  Sigma,
  Table2,
} from "lucide-preact";
import { models, project, sources, warehouse } from "../api/store";
import type { ColumnKey, Model, Relation, Source } from "../api/types";
import { toneOf } from "../components/basics";
import {
  driftOf,
  ingestRate,
  modelState,
  modelStatus,
  nodeLink,
  sourceState,
  sourceStatus,
} from "../facts";
import { compact, words } from "../format";
import { link } from "../router";
import { type Drawing, type GraphNode, only } from "./graph";

const KIND_ICONS = {
  table: null,
  view: Eye,
  dictionary: BookOpen,
  refreshable: RefreshCw,
  feeder: Merge,
  seed: FileSpreadsheet,
};

export function iconOf(name: string) {
  const [source, model] = [sources.value.get(name), models.value.get(name)];
  if (source) return source.kind === "kafka" ? <Radio /> : <Database />;
  const Icon = model && KIND_ICONS[model.kind];
  if (Icon) return <Icon />;
  return model?.anchor === "aggregate" ? <Sigma /> : <Table2 />;
}

const unlessFresh = (freshness: string | null | undefined) =>
  freshness && freshness !== "fresh" ? freshness : undefined;

function sourceNode(source: Source): GraphNode {
  const [state, status, rate] = [
    sourceState(source.name),
    sourceStatus(source.name),
    ingestRate(source.name),
  ];
  const size = state?.rows === undefined ? words(status) : `${compact(state.rows)} rows`;
  return {
    id: source.name,
    title: source.name,
    note: rate ? `${size} · ${compact(rate)}/s` : size,
    icon: iconOf(source.name),
    href: nodeLink(source.name),
    status,
    flag: ["bad", "warn"].includes(toneOf(status)) ? status : unlessFresh(state?.freshness),
  };
}

function modelNode(model: Model): GraphNode {
  const [state, status] = [modelState(model.name), modelStatus(model.name)];
  const isChanged = driftOf(model.name).some((kind) => kind !== "unknown");
  return {
    id: model.name,
    title: model.name,
    note: model.into
      ? `into ${model.into}`
      : state?.rows === undefined
        ? words(status)
        : `${compact(state.rows)} rows`,
    icon: iconOf(model.name),
    href: nodeLink(model.name),
    status,
    flag: isChanged ? "changed" : unlessFresh(state?.freshness),
  };
}

function edgesOf({ name, inputs, into }: Model): Drawing["edges"] {
  const isMoving = modelStatus(name) === "moving";
  const edges = inputs.map(({ name: from, kind }) => ({
    from,
    to: name,
    kind,
    isMoving: isMoving && kind === "driving",
  }));
  return into ? [...edges, { from: name, to: into, kind: "driving", isMoving }] : edges;
}

export function projectDrawing(): Drawing {
  const all = project.value?.models ?? [];
  return {
    nodes: [...(project.value?.sources ?? []).map(sourceNode), ...all.map(modelNode)],
    edges: all.flatMap(edgesOf),
  };
}

/** These models, and faintly what they read. */
export function scopeDrawing(names: string[]): Drawing {
  const scope = new Set(names);
  const inputs = names.flatMap(
    (name) => models.value.get(name)?.inputs.map((input) => input.name) ?? [],
  );
  const { nodes, edges } = only(projectDrawing(), new Set([...names, ...inputs]));
  return {
    nodes: nodes.map((node) => ({
      ...node,
      isFaint: !scope.has(node.id) && !sources.value.has(node.id),
    })),
    edges: edges.filter((edge) => scope.has(edge.to)),
  };
}

/** A deployment's own tables. A model's usual figures would be those of what is published. */
export function deploymentDrawing(id: string, names: string[]): Drawing {
  const { nodes, edges } = scopeDrawing(names);
  const rows = new Map(
    warehouse.value?.relations
      .filter((relation) => relation.deployment === id && relation.rows !== null)
      .map((relation) => [relation.owner, `${compact(relation.rows)} rows`]),
  );
  return {
    nodes: nodes.map((node) =>
      names.includes(node.id)
        ? { ...node, note: rows.get(node.id) ?? "", status: undefined, flag: undefined }
        : node,
    ),
    edges: edges.map((edge) => ({ ...edge, isMoving: false })),
  };
}

/** A deployment is active while any of its tables is published; the others are superseded. */
function relationFlag({ name, owner, deployment }: Relation, states: Map<string, string>) {
  if (!owner) return "orphan";
  const state = states.get(deployment ?? "");
  return state === "active" && modelState(owner)?.backing !== name ? "superseded" : state;
}

function relationNode(relation: Relation, states: Map<string, string>): GraphNode {
  const { name, deployment, engine, rows } = relation;
  const icon = engine === "Kafka" ? <Radio /> : engine === "View" ? <Eye /> : <Table2 />;
  const size = rows === null ? engine : `${compact(rows)} rows`;
  return {
    id: name,
    title: deployment ? name.slice(0, -deployment.length - 2) : name,
    note: deployment ? `${size} · ${deployment.slice(17)}` : size,
    icon,
    flag: relationFlag(relation, states),
  };
}

export function physicalDrawing(): Drawing {
  const relations = warehouse.value?.relations ?? [];
  const deployments = warehouse.value?.inventory.deployments ?? [];
  const states = new Map(deployments.map((item) => [item.deployment_id, item.state]));
  const edges = relations.flatMap((relation) =>
    [...new Set(relation.inputs)].map((from) => ({
      from,
      to: relation.name,
      kind: ["View", "Dictionary"].includes(relation.engine) ? "reference" : "driving",
    })),
  );
  const nodes = relations.map((relation) => relationNode(relation, states));
  return only(
    { nodes, edges: edges.filter((edge) => edge.from !== edge.to) },
    new Set(nodes.map((node) => node.id)),
  );
}

export const columnId = (key: ColumnKey) => `${key.owner}.${key.column}`;

export function columnDrawing(
  start: ColumnKey,
  links: { from: ColumnKey; to: ColumnKey }[],
): Drawing {
  const keys = new Map(
    [start, ...links.flatMap(({ from, to }) => [from, to])].map((key) => [columnId(key), key]),
  );
  return {
    nodes: [...keys].map(([id, key]) => ({
      id,
      title: key.column,
      note: key.owner,
      icon: sources.value.has(key.owner) ? iconOf(key.owner) : <Columns3 />,
      href: link(["lineage"], { node: key.owner, column: key.column }),
    })),
    edges: links.map(({ from, to }) => ({ from: columnId(from), to: columnId(to) })),
  };
}
