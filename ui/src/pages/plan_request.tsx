// What to build: in the address, as a request, as a form and as a command.
import { useState } from "preact/hooks";
import { project } from "../api/store";
import type { Mode, PlanRequest } from "../api/types";
import { choice, Field, Switch, Tabs } from "../components/controls";
import { Notice } from "../components/states";
import { listIn, param, setParams } from "../router";

const hasMode = (mode: Mode) => project.value?.pipelines.some((pipeline) => pipeline.mode === mode);

/** A virtual build stages only what has changed anyway. */
function scopes(): Record<string, string> {
  if (!hasMode("direct")) return { all: "What has changed", selected: "A selection" };
  return {
    changed: hasMode("virtual") ? "Changed direct models" : "What has changed",
    selected: "A selection",
    all: "Everything",
  };
}

/** Null while a selection is still empty. */
export function planRequest(): PlanRequest | null {
  const scope = choice("scope", scopes());
  const select = scope === "selected" ? listIn("select") : [];
  if (scope === "selected" && select.length === 0) return null;
  return {
    select,
    changed: scope === "changed",
    include_missing_upstream: scope !== "all" && param("upstream") !== "",
    full_refresh: scope === "selected" && param("full") !== "",
    start_time: (scope !== "all" && param("start")) || null,
    keep_before: param("keep") || null,
    rebuild: param("rebuild") || null,
    no_replay: scope !== "all" && param("forward") !== "",
    allow_history_loss: param("loss") !== "",
  };
}

const FIXED = [
  "--project-dir",
  "--target",
  "--vars",
  "--host",
  "--port",
  "--username",
  "--password",
  "--database",
];

/** The address's parameter for each option that takes a value, and for each that takes none. */
const TAKERS: Record<string, string> = {
  "--select": "select",
  "-s": "select",
  "--start-time": "start",
  "--keep-before": "keep",
  "--rebuild": "rebuild",
};
const SWITCHES: Record<string, string> = {
  "--include-missing-upstream": "upstream",
  "--full-refresh": "full",
  "--no-replay": "forward",
  "--allow-history-loss": "loss",
};

/** The address's parameters for a typed command. Throws the reason if it cannot be taken. */
function readCommand(text: string): Record<string, string | boolean> {
  const names = [...Object.values(TAKERS), ...Object.values(SWITCHES)];
  const found: Record<string, string | boolean> = Object.fromEntries(
    names.map((name) => [name, ""]),
  );
  found.scope = "all";
  let taker: string | undefined;
  for (const word of text
    .replace(/^\s*stb\s+(build|plan)\b/, "")
    .split(/[\s=]+/)
    .filter(Boolean)) {
    if (!word.startsWith("-") && taker) {
      found[taker] = `${found[taker]} ${word}`.trim();
      continue;
    }
    taker = word.startsWith("-") ? TAKERS[word] : undefined;
    const flag = word.startsWith("-") && SWITCHES[word];
    const scope = taker === "select" ? "selected" : word === "--changed" ? "changed" : null;
    if (scope && found.scope !== "all" && found.scope !== scope)
      throw "--select and --changed exclude each other.";
    if (scope) found.scope = scope;
    else if (flag) found[flag] = true;
    else if (FIXED.includes(word)) throw `${word} is fixed by how stb dev was started.`;
    else if (!taker) throw `${word} cannot be used here.`;
  }
  if (found.scope === "all" && found.start) throw "--start-time needs --select or --changed.";
  if (found.scope === "all" && found.forward) throw "--no-replay needs --select or --changed.";
  if (found.scope !== "selected" && found.full) throw "--full-refresh needs --select.";
  return found;
}

function CommandBox({ command }: { command: string }) {
  const [refusal, setRefusal] = useState("");
  const take = (text: string) => {
    try {
      setParams(readCommand(text));
      setRefusal("");
    } catch (reason) {
      setRefusal(String(reason));
    }
  };
  return (
    <>
      <input
        class="command"
        aria-label="Command"
        placeholder="stb build --select …"
        spellcheck={false}
        defaultValue={command}
        onChange={(event) => take(event.currentTarget.value)}
      />
      {refusal && <Notice tone="bad">{refusal}</Notice>}
    </>
  );
}

export function PlanForm({ command }: { command: string }) {
  const scope = choice("scope", scopes());
  return (
    <div class="stack padded">
      <div class="row">
        <Tabs name="scope" of={scopes()} look="segments" />
        {scope === "selected" && (
          <span class="grows">
            <Field name="select" label="Select" placeholder="models or pipelines" />
          </span>
        )}
        <Switch name="loss">Allow history loss</Switch>
      </div>
      {scope !== "all" && (
        <div class="row">
          <Field name="start" label="Replay from" placeholder="all history, or 2031-03-09" />
          <Switch name="upstream">Include missing upstream</Switch>
          {hasMode("direct") && <Switch name="forward">No replay</Switch>}
          {scope === "selected" && hasMode("virtual") && <Switch name="full">Full refresh</Switch>}
        </div>
      )}
      <CommandBox key={command} command={command} />
    </div>
  );
}
