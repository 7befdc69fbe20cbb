// Controls whose value is a parameter of the address.
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { param, setParams } from "../router";

/** The choice in the address's parameter `name`; the first one if it names none. */
export function choice<T extends string>(name: string, choices: Record<T, ComponentChildren>): T {
  return (Object.hasOwn(choices, param(name)) ? param(name) : Object.keys(choices)[0]) as T;
}

export function Tabs(props: {
  name: string;
  of: Record<string, ComponentChildren>;
  look?: "tabs" | "segments";
}) {
  const chosen = choice(props.name, props.of);
  return (
    <div class={props.look ?? "tabs"} role="tablist">
      {Object.entries(props.of).map(([value, label], position) => (
        <button
          key={value}
          type="button"
          role="tab"
          aria-selected={value === chosen}
          onClick={() => setParams({ [props.name]: position > 0 && value })}
        >
          {label}
        </button>
      ))}
    </div>
  );
}

export function SearchBox(props: { placeholder: string }) {
  return (
    <input
      type="search"
      class="search"
      placeholder={props.placeholder}
      aria-label={props.placeholder}
      value={param("q")}
      onInput={(event) => setParams({ q: event.currentTarget.value })}
    />
  );
}

export function Filter(props: {
  name: string;
  all: string;
  options: string[];
  label?: (option: string) => string;
}) {
  return (
    <select
      aria-label={props.all}
      value={param(props.name)}
      onChange={(event) => setParams({ [props.name]: event.currentTarget.value })}
    >
      <option value="">{props.all}</option>
      {props.options.map((option) => (
        <option key={option} value={option}>
          {props.label?.(option) ?? option}
        </option>
      ))}
    </select>
  );
}

export function Switch(props: { name: string; children: ComponentChildren }) {
  return (
    <label class="row tight">
      <input
        type="checkbox"
        checked={param(props.name) !== ""}
        onChange={(event) => setParams({ [props.name]: event.currentTarget.checked })}
      />
      {props.children}
    </label>
  );
}

/** Applied at Enter or on leaving it, since each change costs a query. */
export function Field(props: {
  name: string;
  label: string;
  type?: "datetime-local";
  placeholder?: string;
  /** Where what is typed is spelt otherwise in the address: the way there, and the way back. */
  toParam?: (typed: string) => string;
  fromParam?: (value: string) => string;
}) {
  const { toParam = String, fromParam = String } = props;
  const input = useRef<HTMLInputElement>(null);
  const value = param(props.name);
  const shown = fromParam(value);
  // Only a change from elsewhere is written, since that would disturb the typing.
  useLayoutEffect(() => {
    if (input.current && toParam(input.current.value) !== value) input.current.value = shown;
  }, [value, shown]);
  return (
    <label class="row tight">
      <span class="dim">{props.label}</span>
      <input
        ref={input}
        type={props.type ?? "text"}
        step={1}
        placeholder={props.placeholder}
        onChange={(event) => setParams({ [props.name]: toParam(event.currentTarget.value) })}
      />
    </label>
  );
}
