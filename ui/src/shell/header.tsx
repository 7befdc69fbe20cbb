import { FileCode, Moon, RefreshCw, Search, Sun } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { useAction } from "../api/hooks";
import {
  child,
  connection,
  isServerUp,
  isWarehouseUp,
  project,
  snapshotAge,
  warehouse,
} from "../api/store";
import { Status, Tag } from "../components/basics";
import { span } from "../format";
import { HealthLink } from "../pages/problems";
import { link } from "../router";
import { Palette } from "./palette";
import { switchTheme, theme } from "./theme";
import { TypeCheckMark } from "./type_check";

export function connectionWord(): string {
  if (isWarehouseUp.value) return "connected";
  return connection.value || !isServerUp.value ? "unreachable" : "connecting";
}

function SnapshotAge() {
  if (!warehouse.value) return null;
  const age = span(snapshotAge.value);
  return isWarehouseUp.value ? (
    <span class="dim age">snapshot {age} old</span>
  ) : (
    <Tag tone="warn">stale, {age} old</Tag>
  );
}

function SearchButton() {
  const [isOpen, setOpen] = useState(false);
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent) => {
      const isTyping = (event.target as Element).matches("input, select, textarea");
      if (
        (event.key === "k" && (event.ctrlKey || event.metaKey)) ||
        (event.key === "/" && !isTyping)
      ) {
        event.preventDefault();
        setOpen(true);
      }
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
  return (
    <>
      <button type="button" class="finder" onClick={() => setOpen(true)}>
        <Search /> Search <kbd>/</kbd>
      </button>
      {isOpen && <Palette onClose={() => setOpen(false)} />}
    </>
  );
}

export function Header() {
  const action = useAction();
  const facts = project.value;
  return (
    <header class="top row">
      <strong>{facts?.name}</strong>
      {facts && <Tag>{`${facts.target} · ${facts.database}`}</Tag>}
      {facts?.is_production && <Tag tone="warn">production</Tag>}
      <SearchButton />
      <span class="spacer" />
      {child.value?.is_running && (
        <a href={link(["runs", "current"])} title={child.value.command}>
          <Status of="running" />
        </a>
      )}
      <TypeCheckMark />
      <HealthLink />
      <SnapshotAge />
      <a href="/status">
        <Status of={connectionWord()} />
      </a>
      <span class="row tight">
        <button
          type="button"
          class="icon"
          title="Refresh the warehouse"
          onClick={() => action.run("refresh")}
        >
          <RefreshCw />
        </button>
        <button
          type="button"
          class="icon"
          title="Reload the project"
          onClick={() => action.run("reload")}
        >
          <FileCode />
        </button>
        <button type="button" class="icon" title="Switch theme" onClick={switchTheme}>
          {theme.value === "dark" ? <Sun /> : <Moon />}
        </button>
      </span>
    </header>
  );
}
