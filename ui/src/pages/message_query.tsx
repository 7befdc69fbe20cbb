// The message browser's window and filters: in the address, as a request, and as a form.
import { Plus, X } from "lucide-preact";
import { useState } from "preact/hooks";
import type { MessageFilter } from "../api/types";
import { choice, Field, Filter, Tabs } from "../components/controls";
import { fromUtc, momentsShownAs, time, timeZone, words } from "../format";
import { listIn, param, setParams } from "../router";

const WINDOWS = {
  newest: "Newest",
  landed_at: "Landed",
  sent_at: "Broker time",
  offsets: "Offsets",
};

const TESTS: Record<MessageFilter["field"], string[]> = {
  json: ["equals", "differs", "contains", "exists", "greater", "less"],
  value: ["contains"],
  key: ["equals", "contains", "starts_with"],
  header_name: ["equals"],
  header_value: ["contains"],
};

/** An address may have been cut short or edited, so what is not a filter is left out. */
function filters(): MessageFilter[] {
  try {
    return JSON.parse(param("filters")).filter((filter: MessageFilter) =>
      Object.hasOwn(TESTS, filter.field),
    );
  } catch {
    return [];
  }
}

function setFilters(list: MessageFilter[]): void {
  setParams({ filters: list.length > 0 && JSON.stringify(list) });
}

export function addFilter(filter: MessageFilter): void {
  setFilters([...filters(), filter]);
}

/** The paths that are columns. Spaces and commas separate them, except within quotes. */
export function columnPaths(): string[] {
  return param("columns").match(/(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[^\s,])+/g) ?? [];
}

/** The address has times in UTC, so that a link means the same in every zone. */
function momentIn(name: string): number | null {
  const moment = fromUtc(param(name));
  return Number.isFinite(moment) ? moment : null;
}

export function messageQuery(): object {
  const window = choice("window", WINDOWS);
  const offset = (name: string) => param(name).trim() || null;
  const query = {
    topic: param("topic") || null,
    partitions: listIn("partitions").map(Number),
    filters: filters(),
  };
  if (window === "newest") return query;
  if (window === "offsets")
    return { ...query, first_offset: offset("first"), last_offset: offset("last") };
  const to = momentIn("to");
  // The list shows whole seconds, so "to" takes in all of its own.
  const end = to === null ? null : Math.floor(to / 1000) * 1000 + 999;
  return { ...query, clock: window, from: momentIn("from"), to: end };
}

/** A time as the list shows it. Of two moments that look alike, it takes the wider window. */
function TimeField({ name, label }: { name: "from" | "to"; label: string }) {
  const toParam = (typed: string) => {
    const moment = momentsShownAs(typed).at(name === "from" ? 0 : -1);
    return moment === undefined ? "" : new Date(moment).toISOString().slice(0, 19);
  };
  const fromParam = () => (momentIn(name) === null ? "" : time(momentIn(name)).replace(" ", "T"));
  return <Field type="datetime-local" {...{ name, label, toParam, fromParam }} />;
}

function NewFilter() {
  const [filter, setFilter] = useState<MessageFilter>({
    field: "value",
    test: "contains",
    path: "",
    text: "",
  });
  const change = (changes: Partial<MessageFilter>) => setFilter({ ...filter, ...changes });
  const submit = (event: Event) => {
    event.preventDefault();
    addFilter(filter);
    change({ text: "" });
  };
  return (
    <form class="row" onSubmit={submit}>
      <select
        aria-label="Field"
        value={filter.field}
        onChange={(event) => {
          const field = event.currentTarget.value as MessageFilter["field"];
          change({ field, test: TESTS[field][0] });
        }}
      >
        {Object.keys(TESTS).map((field) => (
          <option key={field} value={field}>
            {field === "json" ? "JSON path" : words(field)}
          </option>
        ))}
      </select>
      {filter.field === "json" && (
        <input
          required
          aria-label="Path"
          placeholder="items[0].sku"
          title='A key may be in quotes, as in labels["app.name"]'
          value={filter.path}
          onInput={(event) => change({ path: event.currentTarget.value })}
        />
      )}
      <select
        aria-label="Test"
        value={filter.test}
        onChange={(event) => change({ test: event.currentTarget.value })}
      >
        {TESTS[filter.field].map((test) => (
          <option key={test} value={test}>
            {words(test)}
          </option>
        ))}
      </select>
      {filter.test !== "exists" && (
        <input
          aria-label="Text"
          placeholder="text"
          value={filter.text}
          onInput={(event) => change({ text: event.currentTarget.value })}
        />
      )}
      <button type="submit">
        <Plus /> Add filter
      </button>
    </form>
  );
}

export function MessageForm({ topics }: { topics: string[] }) {
  const window = choice("window", WINDOWS);
  const isByTime = window === "landed_at" || window === "sent_at";
  return (
    <div class="stack padded">
      <div class="row">
        <Tabs name="window" of={WINDOWS} look="segments" />
        {isByTime && (
          <>
            <TimeField name="from" label={`From (${timeZone()})`} />
            <TimeField name="to" label="to" />
          </>
        )}
        {window === "offsets" && (
          <>
            <Field name="first" label="From" placeholder="the first" />
            <Field name="last" label="to" placeholder="the last" />
          </>
        )}
        {topics.length > 0 && <Filter name="topic" all="All topics" options={topics} />}
        <Field name="partitions" label="Partitions" placeholder="all" />
        <Field name="columns" label="JSON columns" placeholder="up to four paths" />
      </div>
      <div class="row">
        <NewFilter />
        {filters().map((filter, position) => (
          <button
            key={position}
            type="button"
            class="chip"
            title="Remove this filter"
            onClick={() => setFilters(filters().toSpliced(position, 1))}
          >
            {`${filter.field === "json" ? filter.path : words(filter.field)} ${words(String(filter.test))} ${filter.text}`}{" "}
            <X />
          </button>
        ))}
      </div>
    </div>
  );
}
