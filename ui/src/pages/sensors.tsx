// The list of sensors, and what it shares with the page of one.
import { Radar } from "lucide-preact";
import { useState } from "preact/hooks";
import { type Answer, useAction, useApi } from "../api/hooks";
import { sensors as loadedSensors, now } from "../api/store";
import type { Sensor, SensorState, Sensors, Tick } from "../api/types";
import { Ago, Card, Page, Tag, type Tone } from "../components/basics";
import { Empty, Findings, Loaded, Loading, Notice } from "../components/states";
import { Table } from "../components/table";
import { count, counted, UNKNOWN } from "../format";
import { link } from "../router";
import "../styles/sensors.css";

export const RENEW_EVERY_MS = 2000;

export interface States {
  answer: Answer<Record<string, SensorState>>;
  /** Grows with each action, after which the warehouse is asked again at once. */
  actions: number;
  renew: () => void;
}

export function useStates(sensors: Sensors): States {
  const [actions, setActions] = useState(0);
  const answer = useApi<Record<string, SensorState>>("sensors/states", {
    renewOn: `${actions} ${sensors.sensors.map((sensor) => sensor.name)}`,
    every: () => RENEW_EVERY_MS,
  });
  return { answer, actions, renew: () => setActions((before) => before + 1) };
}

/** A setting, in the largest unit that is exact. */
export function period(milliseconds: number): string {
  const units = { d: 86_400_000, h: 3_600_000, min: 60_000, s: 1000 };
  const [unit, size] = Object.entries(units).find(([, ms]) => milliseconds % ms === 0) ?? ["ms", 1];
  return `${milliseconds / size} ${unit}`;
}

export function triggerOf(sensor: Sensor): string {
  return sensor.on ?? `every ${period(sensor.interval_ms)}`;
}

const LOOKS: Record<Tick["status"], [label: string, tone: Tone]> = {
  started: ["running", "info"],
  succeeded: ["succeeded", "good"],
  skipped: ["skipped", "plain"],
  failed: ["failed", "bad"],
  dead_lettered: ["dead letter", "bad"],
};

/** A tick that has outlived its timeout, or been followed by another try, ended with its stb dev. */
export function lookOf(tick: Tick, sensor: Sensor, others: Tick[] = []): [string, Tone] {
  const isCutShort =
    tick.status === "started" &&
    (now.value > tick.started + sensor.timeout_ms + 10_000 ||
      others.some((other) => other.event_id === tick.event_id && other.started > tick.started));
  return isCutShort ? ["cut short", "warn"] : LOOKS[tick.status];
}

export function Outcome({ of: [label, tone] }: { of: [string, Tone] }) {
  return (
    <span class={`status ${tone}`}>
      <i class="dot" />
      {label}
    </span>
  );
}

export function SensorSwitch(props: { of: Sensor; states: States }) {
  const action = useAction();
  const state = props.states.answer.data?.[props.of.name];
  if (!state) return <span class="dim">{UNKNOWN}</span>;
  const set = async (status: string) => {
    await action.run("sensors/switch", { name: props.of.name, status });
    props.states.renew();
  };
  return (
    <span class="row tight">
      <button
        type="button"
        class="toggle"
        role="switch"
        aria-checked={state.is_running}
        aria-label={`Run ${props.of.name}`}
        disabled={action.isBusy}
        onClick={() => set(state.is_running ? "stopped" : "running")}
      />
      {state.is_running ? "On" : "Off"}
      {state.is_overridden && (
        <button
          type="button"
          class="bare"
          title={`Its code says ${props.of.runs_by_default ? "running" : "stopped"}`}
          disabled={action.isBusy}
          onClick={() => set("declared_in_code")}
        >
          <span class="dim">(reset)</span>
        </button>
      )}
      {action.failure && <Outcome of={[action.failure.message, "bad"]} />}
    </span>
  );
}

/** Why no sensor runs, if none does. */
export function Dispatcher({ of }: { of: Sensors }) {
  const reasons = {
    off: (
      <>
        Sensors are off for the target <code>{of.target}</code>. To run them, set{" "}
        <code>enabled = true</code> under <code>[sensors]</code> in the project file.
      </>
    ),
    no_database: "Sensors start once the first build has created the database.",
    standing_by:
      "Another stb dev runs these sensors. This one takes over when that ends, or a minute after it was last heard of.",
    backing_off: "No sensor runs until the error below has passed. Their events wait.",
    dispatching: null,
  };
  const reason = of.sensors.length > 0 && reasons[of.state];
  return (
    <>
      {reason && <Notice tone={of.state === "backing_off" ? "warn" : "info"}>{reason}</Notice>}
      <Findings of={of.troubles} />
    </>
  );
}

export function isHeldUp(sensor: Sensor, sensors: Sensors): boolean {
  return sensor.obstacle !== null || Boolean(sensors.held_up[sensor.name]?.length);
}

function SensorTable({ of }: { of: Sensors }) {
  const states = useStates(of);
  const stateOf = (sensor: Sensor) => states.answer.data?.[sensor.name];
  return (
    <Card>
      <Table
        rows={of.sensors}
        keyOf={(sensor) => sensor.name}
        columns={[
          {
            title: "Sensor",
            look: "wide",
            cell: (sensor) => (
              <>
                <a class="name" href={link(["sensors", sensor.name])}>
                  {sensor.name}
                </a>{" "}
                {isHeldUp(sensor, of) && <Tag tone="bad">held up</Tag>}{" "}
                <span class="dim">{sensor.description}</span>
              </>
            ),
          },
          { title: "Switch", cell: (sensor) => <SensorSwitch of={sensor} states={states} /> },
          { title: "Trigger", cell: triggerOf },
          {
            title: "Last tick",
            cell: (sensor) => {
              const state = stateOf(sensor);
              if (!state?.last_tick) return <span class="dim">{state ? "none yet" : UNKNOWN}</span>;
              return (
                <span class="row tight">
                  <Outcome of={lookOf(state.last_tick, sensor)} />
                  <Ago at={state.last_tick.started} />
                </span>
              );
            },
          },
          {
            title: "Dead letters",
            look: "number",
            cell: (sensor) => {
              const letters = stateOf(sensor)?.dead_letters;
              return letters ? <Tag tone="bad">{count(letters)}</Tag> : count(letters);
            },
          },
        ]}
      />
      {states.answer.failure && <Loaded from={states.answer}>{() => null}</Loaded>}
    </Card>
  );
}

export function SensorsPage() {
  const sensors = loadedSensors.value;
  const pass = useAction();
  const hurry = sensors && sensors.state !== "off" && (
    <button type="button" onClick={() => pass.run("sensors/pass")}>
      Look for events now
    </button>
  );
  return (
    <Page
      title="Sensors"
      about="Python handlers that act on audits and runs, or poll."
      actions={hurry}
    >
      {!sensors && <Loading />}
      {sensors && <Dispatcher of={sensors} />}
      <Findings of={sensors?.findings} />
      {sensors && sensors.sensors.length > 0 && <SensorTable of={sensors} />}
      {sensors?.sensors.length === 0 && sensors.findings.length === 0 && (
        <Card>
          <Empty icon={<Radar />} title="No sensors yet">
            They are functions in <code>.py</code> files under <code>sensors/</code>, marked with{" "}
            <code>@event_sensor</code> or <code>@polling_sensor</code>.
          </Empty>
        </Card>
      )}
    </Page>
  );
}

/** For the other pages: a sensor that does not load is an alert that will not come. */
export function SensorErrors() {
  const sensors = loadedSensors.value;
  const errors = sensors?.findings.filter((finding) => finding.severity === "error").length;
  if (!sensors?.is_enabled || !errors) return null;
  return (
    <section class="alerts">
      <Notice tone="warn">
        The <a href="/sensors">sensors</a> have {counted(errors, "error")}, so some may not run.
      </Notice>
    </section>
  );
}
