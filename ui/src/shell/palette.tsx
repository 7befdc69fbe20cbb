import { ListTree, Radar, ShieldCheck, Table2, Workflow } from "lucide-preact";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { brokers, project, sensors, warehouse } from "../api/store";
import { Dialog } from "../components/dialog";
import { Empty } from "../components/states";
import { checks, nodeLink } from "../facts";
import { matches } from "../format";
import { iconOf } from "../graph/drawings";
import { go, link } from "../router";
import { SECTIONS } from "./sections";

interface Hit {
  name: string;
  kind: string;
  href: string;
  icon: VNode;
}

/** The project's own, and then whatever else its brokers have. */
function topics(): Hit[] {
  const read = new Set(
    project.value?.sources.flatMap(
      ({ topic }) => topic?.split(",").map((name) => name.trim()) ?? [],
    ),
  );
  const listed = Object.values(brokers.value?.clusters ?? {}).flatMap((cluster) =>
    cluster.map((topic) => topic.name),
  );
  return [...new Set([...read, ...listed])].map((name) => ({
    name,
    kind: read.has(name) ? "topic" : "topic that no source reads",
    href: link(["topics"], { q: name, all: !read.has(name) }),
    icon: <ListTree />,
  }));
}

/** What the project declares, built or not, and whatever else the database holds. */
function tables(): Hit[] {
  const { models = [], sources = [] } = project.value ?? {};
  const hits = new Map<string, Hit>();
  const add = (name: string, owner: string | null, href: string, noun = "table") => {
    if (name !== owner && !hits.has(name))
      hits.set(name, { name, kind: owner ? `${noun} of ${owner}` : noun, href, icon: <Table2 /> });
  };
  for (const { name, relation } of [...models.filter((model) => !model.into), ...sources])
    add(relation, name, nodeLink(name));
  for (const { name, view } of [...models, ...sources])
    if (view) add(view, name, nodeLink(name), "view");
  for (const { name, owner } of warehouse.value?.relations ?? [])
    add(name, owner, link(["lineage"], { view: "physical", node: name }));
  return [...hits.values()];
}

function everything(): Hit[] {
  const { models = [], sources = [], pipelines = [] } = project.value ?? {};
  const node = (name: string, kind: string) => ({
    name,
    kind,
    href: nodeLink(name),
    icon: iconOf(name),
  });
  return [
    ...SECTIONS.flatMap((section) => section.pages).map(({ label, path, Icon }) => ({
      name: label,
      kind: "page",
      href: `/${path}`,
      icon: <Icon />,
    })),
    ...models.map((model) => node(model.name, `model in ${model.pipeline}`)),
    ...sources.map((source) => node(source.name, "source")),
    ...pipelines.map(({ name }) => ({
      name,
      kind: "pipeline",
      href: link(["pipelines", name]),
      icon: <Workflow />,
    })),
    ...checks.value.map(({ name, kind, key }) => ({
      name,
      kind,
      href: link(["quality"], { open: key }),
      icon: <ShieldCheck />,
    })),
    ...(sensors.value?.sensors ?? []).map(({ name }) => ({
      name,
      kind: "sensor",
      href: link(["sensors", name]),
      icon: <Radar />,
    })),
    ...topics(),
    ...tables(),
  ];
}

function search(query: string): Hit[] {
  const typed = query.trim().toLowerCase();
  // ClickHouse's errors and logs put the database before a table's name.
  const database = `${project.value?.database}.`.toLowerCase();
  const wanted = (typed.startsWith(database) && typed.slice(database.length)) || typed;
  const rank = (hit: Hit) => {
    const name = hit.name.toLowerCase();
    return name === wanted ? 0 : name.startsWith(wanted) ? 1 : name.includes(wanted) ? 2 : 3;
  };
  return everything()
    .filter((hit) => matches(wanted, hit.name, hit.kind))
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, 13);
}

export function Palette({ onClose }: { onClose: () => void }) {
  const [query, setQuery] = useState("");
  const [chosen, setChosen] = useState(0);
  const hits = search(query);

  const onKeyDown = (event: KeyboardEvent) => {
    const step = event.key === "ArrowDown" ? 1 : event.key === "ArrowUp" ? -1 : 0;
    if (step && hits.length > 0) {
      event.preventDefault();
      setChosen((chosen + step + hits.length) % hits.length);
    } else if (event.key === "Enter" && hits[chosen]) {
      event.preventDefault();
      go(hits[chosen].href);
      onClose();
    }
  };

  return (
    <Dialog label="Search" look="palette" onClose={onClose}>
      <input
        placeholder="Go to a model, source, topic, table, check, sensor or page"
        aria-label="Search"
        value={query}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          setQuery(event.currentTarget.value);
          setChosen(0);
        }}
      />
      <nav>
        {hits.map((hit, position) => (
          <a
            key={`${hit.name} ${hit.href}`}
            href={hit.href}
            aria-current={position === chosen}
            onClick={onClose}
          >
            {hit.icon}
            <span>{hit.name}</span>
            <small class="dim">{hit.kind}</small>
          </a>
        ))}
        {hits.length === 0 && <Empty title="Nothing has that name" />}
      </nav>
    </Dialog>
  );
}
