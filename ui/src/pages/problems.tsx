// What `stb status` would list, wherever a page shows what it is about.
import { useState } from "preact/hooks";
import { compile, isServerUp, status } from "../api/store";
import type { Problem } from "../api/types";
import { Links, Status } from "../components/basics";
import { Notice } from "../components/states";
import { nodeLink } from "../facts";
import { counted, sentence } from "../format";
import { link } from "../router";

const SHOWN_AT_FIRST = 4;
const MOST_LINKS = 8;

/** The shell has banners of its own for these. */
const SHOWN_ELSEWHERE = ["project_broken", "warehouse_unreadable"];

function KafkaMessage({ of }: { of: NonNullable<Problem["kafka_message"]> }) {
  return (
    <>
      <p>
        It fails on the message at offset {of.offset} of partition {of.partition} of{" "}
        <code>{of.topic}</code>:
      </p>
      <pre class="wraps">{of.preview}</pre>
    </>
  );
}

/** Where the cause can be seen, if that is on a page of its own. */
function evidenceOf(problem: Problem): [label: string, href: string] | null {
  if (problem.kafka_message) return ["Open the message", problem.kafka_message.page];
  if (problem.audit) return ["See the audit", link(["quality"], { audit: problem.audit })];
  if (problem.kind === "low_capacity") return ["See the warehouse", "/health"];
  if (problem.kind === "dead_letters" && problem.models[0])
    return ["See them", link(["catalog", problem.models[0]], { tab: "letters" })];
  return null;
}

function ProblemNotice({ of }: { of: Problem }) {
  const evidence = evidenceOf(of);
  const names = [...(of.source ? [of.source] : []), ...of.models].slice(0, MOST_LINKS);
  return (
    <Notice
      tone={of.severity === "error" ? "bad" : "warn"}
      action={
        evidence && (
          <a class="button" href={evidence[1]}>
            {evidence[0]}
          </a>
        )
      }
    >
      <p class="row">
        <strong>{sentence(of.message)}.</strong>
        {names.length > 0 && <Links names={names} to={nodeLink} />}
        {of.file && <code class="dim">{of.file}</code>}
      </p>
      {of.cause && <pre class="wraps">{of.cause}</pre>}
      {of.kafka_message && <KafkaMessage of={of.kafka_message} />}
      {of.hint && <p class="dim">{sentence(of.hint)}.</p>}
    </Notice>
  );
}

export function problemsWhere(test: (problem: Problem) => boolean): Problem[] {
  const all = status.value?.problems ?? [];
  return all.filter((problem) => !SHOWN_ELSEWHERE.includes(problem.kind) && test(problem));
}

export function Problems({ of }: { of: Problem[] }) {
  const [showsAll, setShowsAll] = useState(false);
  const hidden = showsAll ? 0 : Math.max(of.length - SHOWN_AT_FIRST, 0);
  return (
    <>
      {of.slice(0, of.length - hidden).map((problem) => (
        <ProblemNotice key={`${problem.message} ${problem.cause}`} of={problem} />
      ))}
      {hidden > 0 && (
        <p>
          <button type="button" onClick={() => setShowsAll(true)}>
            Show {counted(hidden, "more problem")}
          </button>
        </p>
      )}
    </>
  );
}

/** Those of these sources, or of all. */
export function SourceProblems({ of }: { of?: (string | null)[] }) {
  return (
    <Problems of={problemsWhere(({ source }) => source !== null && (!of || of.includes(source)))} />
  );
}

/** The verdict in a word or two, which leads to the problems. */
export function HealthLink() {
  if (!status.value || !isServerUp.value) return null;
  const { problems } = status.value;
  // The status learns only at its next reading that the project has stopped compiling.
  const healthy = status.value.healthy && compile.value?.ok === false ? null : status.value.healthy;
  const errors = problems.filter((problem) => problem.severity === "error").length;
  const [word, label] =
    healthy === null
      ? ["unknown", "health unknown"]
      : !healthy
        ? ["failing", counted(errors, "problem")]
        : problems.length > 0
          ? ["warning", counted(problems.length, "warning")]
          : ["healthy", "healthy"];
  return (
    <a href="/" class="verdict">
      <Status of={word} label={label} title={problems[0] && sentence(problems[0].message)} />
    </a>
  );
}
