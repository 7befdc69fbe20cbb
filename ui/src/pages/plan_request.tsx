// What to build: in the address, as a request, as a form and as a command.
import { useState } from "preact/hooks";
import { project } from "../api/store";
import type { Mode, PlanRequest } from "../api/types";
import { choice, Field, Switch, Tabs } from "../components/controls";
import { Notice } from "../components/states";
import { address, listIn, param, setParams } from "../router";
import { readCommand } from "./plan_command";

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
    deployment_id: param("id") || null,
    no_replay: scope !== "all" && param("forward") !== "",
    allow_history_loss: param("loss") !== "",
  };
}

/** What was typed into the command box, for as long as the form is not changed. */
interface Draft {
  text: string;
  refusal: string;
  search: string;
}

export function useDraft(): [Draft | undefined, (text: string) => void] {
  const [draft, setDraft] = useState<Draft>();
  const take = (text: string) => {
    let refusal = "";
    try {
      setParams(readCommand(text, Boolean(hasMode("direct"))));
    } catch (reason) {
      refusal = String(reason);
    }
    setDraft({ text, refusal, search: location.search });
  };
  return [draft?.search === address.value.search ? draft : undefined, take];
}

/** A plan that arrives does not overwrite what is being typed. */
function CommandBox({ text, onEnter }: { text: string; onEnter: (text: string) => void }) {
  const [typed, setTyped] = useState<string>();
  return (
    <input
      class="command"
      aria-label="Command"
      placeholder="stb build --select …"
      spellcheck={false}
      value={typed ?? text}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onBlur={() => setTyped(undefined)}
      onChange={(event) => {
        onEnter(event.currentTarget.value);
        setTyped(undefined);
      }}
    />
  );
}

interface FormProps {
  command: string;
  refusal?: string;
  onCommand: (text: string) => void;
}

/** Options that only a command can set. Each has a field for as long as it is in force. */
function RareOptions() {
  const labels = { rebuild: "Rebuild by", keep: "Keep rows before", id: "Deployment id" };
  const inForce = Object.entries(labels).filter(([name]) => param(name));
  if (inForce.length === 0) return null;
  return (
    <div class="row">
      {inForce.map(([name, label]) => (
        <Field key={name} name={name} label={label} />
      ))}
    </div>
  );
}

export function PlanForm({ command, refusal, onCommand }: FormProps) {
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
      <RareOptions />
      <CommandBox text={command} onEnter={onCommand} />
      {refusal && <Notice tone="bad">{refusal}</Notice>}
    </div>
  );
}
