// One sensor: its dead letters, its ticks and its settings.
import { useState } from "preact/hooks";
import { useAction, useApi } from "../api/hooks";
import { sensors as loadedSensors } from "../api/store";
import type { Sensor, SensorHistory, SensorLetter, Sensors, Tick } from "../api/types";
import { Ago, Card, Facts, Page, Status, Tag } from "../components/basics";
import { Text } from "../components/code";
import { Dialog } from "../components/dialog";
import { Empty, Findings, Loaded, Loading, NotFound, Notice } from "../components/states";
import { Opener, Table } from "../components/table";
import { counted, duration, sentence, time, UNKNOWN } from "../format";
import { link, param, setParams } from "../router";
import {
  Dispatcher,
  lookOf,
  Outcome,
  period,
  RENEW_EVERY_MS,
  SensorSwitch,
  triggerOf,
  useStates,
} from "./sensors";

interface Shown {
  sensor: Sensor;
  history: SensorHistory;
}

function EventLink(props: { id: string; in: SensorHistory }) {
  const event = props.in.events[props.id];
  if (!event) return <code title="Its record has been deleted">{props.id.slice(0, 8)}</code>;
  return (
    <span class="row tight">
      <a href={link(["runs", event.run])}>{event.subject}</a>
      <Status of={event.outcome} />
    </span>
  );
}

function SkipDialog(props: Shown & { letter: SensorLetter; onClose: () => void }) {
  const [reason, setReason] = useState("");
  const action = useAction();
  const skip = async (submit: Event) => {
    submit.preventDefault();
    const body = { name: props.sensor.name, event: props.letter.event_id, reason };
    if (await action.run("sensors/skip", body)) props.onClose();
  };
  return (
    <Dialog label="Skip this event?" onClose={props.onClose}>
      <h2>Skip this event?</h2>
      <EventLink id={props.letter.event_id} in={props.history} />
      <form class="stack" onSubmit={skip}>
        <label class="stack tight">
          The handler will never be called for it again. Why?
          <input
            autofocus
            value={reason}
            onInput={(input) => setReason(input.currentTarget.value)}
          />
        </label>
        <Findings of={action.failure?.findings} />
        <footer class="row">
          <button type="button" onClick={props.onClose}>
            Close
          </button>
          <button type="submit" class="danger" disabled={!reason.trim() || action.isBusy}>
            Skip event
          </button>
        </footer>
      </form>
    </Dialog>
  );
}

function Letter(props: Shown & { letter: SensorLetter; onChange: () => void }) {
  const { letter, history } = props;
  const action = useAction<Pick<Tick, "status">>();
  const [isSkipping, setIsSkipping] = useState(false);
  const [hasFailedAgain, setHasFailedAgain] = useState(false);
  const steps = history.steps.filter((step) => step.event_id === letter.event_id);
  const retry = async () => {
    setHasFailedAgain(false);
    const body = { name: props.sensor.name, event: letter.event_id };
    setHasFailedAgain((await action.run("sensors/retry", body))?.status === "failed");
    props.onChange();
  };
  const endSkipping = () => {
    setIsSkipping(false);
    props.onChange();
  };
  return (
    <li class="stack tight padded">
      <div class="row">
        <EventLink id={letter.event_id} in={history} />
        <span class="dim">
          given up <Ago at={letter.since} />, {counted(letter.attempts, "attempt")}
        </span>
        {hasFailedAgain && <Tag tone="bad">failed again</Tag>}
        <span class="spacer" />
        <button type="button" disabled={action.isBusy} onClick={retry}>
          {action.isBusy ? "Retrying…" : "Retry"}
        </button>
        <button type="button" disabled={action.isBusy} onClick={() => setIsSkipping(true)}>
          Skip
        </button>
      </div>
      <pre>{letter.error_message}</pre>
      {steps.length > 0 && (
        <div class="row">
          <span class="dim">Steps that a retry will not repeat:</span>
          {steps.map((step) => (
            <Tag key={step.key} tone={step.is_done ? "good" : "warn"}>
              {step.key}: {step.is_done ? "done" : "tried, and runs at most once"}
            </Tag>
          ))}
        </div>
      )}
      <Findings of={action.failure?.findings} />
      {isSkipping && <SkipDialog {...props} onClose={endSkipping} />}
    </li>
  );
}

function Timeline({ sensor, history: { ticks } }: Shown) {
  const [newest, oldest] = [ticks[0]?.started ?? 0, ticks.at(-1)?.started ?? 0];
  const share = (tick: Tick) => (newest > oldest ? (tick.started - oldest) / (newest - oldest) : 1);
  return (
    <div class="ticks padded">
      <div>
        {ticks.toReversed().map((tick) => {
          const [label, tone] = lookOf(tick, sensor, ticks);
          return (
            <button
              key={tick.id}
              type="button"
              class={`bare ${tone}`}
              style={{ left: `${share(tick) * 100}%` }}
              title={`${label}, ${time(tick.started)}`}
              aria-pressed={param("tick") === tick.id}
              onClick={() => setParams({ tick: tick.id })}
            />
          );
        })}
      </div>
      <small class="row dim">
        {newest > oldest && time(oldest)}
        <span class="spacer" />
        {time(newest)}
      </small>
    </div>
  );
}

const resultOf = (tick: Tick) => tick.error_message ?? tick.skip_reason ?? tick.cursor;

function TickDetail({ of }: { of: Tick }) {
  const result = resultOf(of);
  return (
    <>
      <Facts of={{ Started: time(of.started), "Event id": of.event_id }} />
      {result && <Text of={result} />}
    </>
  );
}

function Ticks({ sensor, history }: Shown) {
  if (history.ticks.length === 0) return <Empty title="No ticks yet" />;
  const ofEvents = [
    {
      title: "Event",
      cell: (tick: Tick) => tick.event_id && <EventLink id={tick.event_id} in={history} />,
    },
    { title: "Attempt", look: "number" as const, cell: (tick: Tick) => tick.attempt },
  ];
  return (
    <>
      <Timeline sensor={sensor} history={history} />
      <Table
        rows={history.ticks}
        keyOf={(tick) => tick.id}
        detail={(tick) => param("tick") === tick.id && <TickDetail of={tick} />}
        columns={[
          {
            title: "Tick",
            cell: (tick) => (
              <Opener name="tick" value={tick.id}>
                <Outcome of={lookOf(tick, sensor, history.ticks)} />
              </Opener>
            ),
          },
          ...(sensor.on ? ofEvents : []),
          { title: sensor.on ? "Message" : "Cursor or message", look: "code wide", cell: resultOf },
          { title: "Started", look: "number", cell: (tick) => <Ago at={tick.started} /> },
          {
            title: "Took",
            look: "number",
            cell: ({ status, started, completed }) =>
              completed && status !== "dead_lettered" ? duration(completed - started) : UNKNOWN,
          },
        ]}
      />
    </>
  );
}

function Paging({ of }: { of: SensorHistory }) {
  return (
    <>
      {param("before") && (
        <button type="button" onClick={() => setParams({ before: "" })}>
          Newest
        </button>
      )}
      {of.has_more && (
        <button type="button" onClick={() => setParams({ before: of.ticks.at(-1)?.started })}>
          Older
        </button>
      )}
    </>
  );
}

function Settings({ of }: { of: Sensor }) {
  const listed = (names: string[] | null) => names && (names.join(", ") || "none");
  const pause = of.backoff_ms > 0 ? `, at least ${period(of.backoff_ms)} apart` : "";
  const ofEvents = of.on && {
    Targets: listed(of.targets) ?? "all",
    Triggers: listed(of.triggers),
    Attempts: `${of.max_attempts}${of.max_attempts > 1 ? pause : ""}`,
    "Oldest event": of.maximum_age_ms > 0 && period(of.maximum_age_ms),
  };
  return (
    <Card title="Settings">
      <Facts
        of={{
          File: <code>{`${of.file}:${of.line}`}</code>,
          Trigger: triggerOf(of),
          ...ofEvents,
          Timeout: period(of.timeout_ms),
          Providers: listed(of.providers),
          "By default": of.runs_by_default ? "running" : "stopped",
        }}
      />
    </Card>
  );
}

function Found({ sensor, sensors }: { sensor: Sensor; sensors: Sensors }) {
  const states = useStates(sensors);
  const answer = useApi<SensorHistory>("sensors/history", {
    body: { name: sensor.name, before: Math.trunc(Number(param("before"))) || 0 },
    renewOn: states.actions,
    every: () => RENEW_EVERY_MS,
  });
  const history = answer.data;
  const letters = states.answer.data?.[sensor.name]?.dead_letters ?? 0;
  return (
    <Page
      title={sensor.name}
      parent={["Sensors", "/sensors"]}
      about={sensor.description}
      actions={<SensorSwitch of={sensor} states={states} />}
    >
      <Dispatcher of={sensors} />
      {sensor.obstacle && (
        <Notice tone="bad">
          {sentence(sensor.obstacle)}. The sensor is not called until that is put right.
        </Notice>
      )}
      <Findings of={sensors.held_up[sensor.name]} />
      {history && history.dead_letters.length > 0 && (
        <Card
          title="Dead letters"
          actions={
            letters > history.dead_letters.length &&
            `The newest ${history.dead_letters.length} of ${letters}`
          }
        >
          <ul class="sensor-letters">
            {history.dead_letters.map((letter) => (
              <Letter
                key={letter.event_id}
                {...{ sensor, history, letter }}
                onChange={states.renew}
              />
            ))}
          </ul>
        </Card>
      )}
      <Card title="Ticks" actions={history && <Paging of={history} />}>
        <Loaded from={answer}>{(shown) => <Ticks sensor={sensor} history={shown} />}</Loaded>
      </Card>
      <Settings of={sensor} />
    </Page>
  );
}

export function SensorPage({ name }: { name: string }) {
  const sensors = loadedSensors.value;
  const sensor = sensors?.sensors.find((each) => each.name === name);
  if (!sensors) return <Loading />;
  return sensor ? (
    <Found sensor={sensor} sensors={sensors} />
  ) : (
    <NotFound what="sensor" name={name} />
  );
}
