import { useApi } from "../api/hooks";
import { models, revision, sources } from "../api/store";
import type { ColumnKey, ColumnTrace } from "../api/types";
import { Loaded } from "../components/states";
import { counted } from "../format";
import { columnDrawing, columnId } from "./drawings";
import { type Drawing, Graph } from "./graph";

const MOST_REASONS = 3;

/** A column whose links may not all be drawn is flagged. */
function drawingOf(start: ColumnKey, { links, unknown }: ColumnTrace): Drawing {
  const { nodes, edges } = columnDrawing(start, links);
  const doubtful = new Set(unknown.map(columnId));
  return {
    edges,
    nodes: nodes.map((node) => (doubtful.has(node.id) ? { ...node, flag: "unknown" } : node)),
  };
}

function Remark({ start, of }: { start: ColumnKey; of: ColumnTrace }) {
  if (of.unknown.length > 0)
    return (
      <div class="legend gaps" role="status">
        <strong>This trace may be incomplete.</strong>
        {of.unknown.slice(0, MOST_REASONS).map((gap) => (
          <p key={columnId(gap)}>
            Where <code>{columnId(gap)}</code> comes from is not fully known: {gap.reason}.
          </p>
        ))}
        {of.unknown.length > MOST_REASONS && (
          <p>The same goes for {counted(of.unknown.length - MOST_REASONS, "more column")}.</p>
        )}
      </div>
    );
  if (of.links.length > 0) return null;
  const isGiven = sources.value.has(start.owner) || models.value.get(start.owner)?.kind === "seed";
  return (
    <p class="legend">
      {isGiven
        ? "No column is computed from it."
        : "It is computed from no column, and no column from it."}
    </p>
  );
}

/** Where a column comes from and where it goes. */
export function Trace(props: { of: ColumnKey; onSelect?: (key: ColumnKey) => void }) {
  const trace = useApi<ColumnTrace>("trace", {
    body: props.of,
    renewOn: revision.value,
  });
  const select = (id: string) => {
    const keys = trace.data?.links.flatMap(({ from, to }) => [from, to]);
    props.onSelect?.(keys?.find((key) => columnId(key) === id) ?? props.of);
  };
  return (
    <Loaded from={trace}>
      {(found) => (
        <Graph
          of={drawingOf(props.of, found)}
          selected={columnId(props.of)}
          onSelect={props.onSelect && select}
        >
          <Remark start={props.of} of={found} />
        </Graph>
      )}
    </Loaded>
  );
}
