import { useErrorBoundary } from "preact/hooks";
import { compile, connection, isServerUp, project, warehouse } from "../api/store";
import { Empty, Findings, Loading, NotFound, Notice } from "../components/states";
import { counted, sentence } from "../format";
import { Catalog } from "../pages/catalog";
import { DeploymentPage } from "../pages/deployment";
import { Deployments } from "../pages/deployments";
import { HealthPage } from "../pages/health";
import { Lineage } from "../pages/lineage";
import { Messages } from "../pages/messages";
import { ModelPage } from "../pages/model";
import { Overview } from "../pages/overview";
import { PipelinePage, Pipelines } from "../pages/pipelines";
import { PlanPage } from "../pages/plan";
import { Quality } from "../pages/quality";
import { RunPage } from "../pages/run";
import { Runs } from "../pages/runs";
import { SensorPage } from "../pages/sensor";
import { SensorErrors, SensorsPage } from "../pages/sensors";
import { SettingsPage, StatusPage } from "../pages/settings";
import { SourcePage, Sources } from "../pages/sources";
import { Topics } from "../pages/topics";
import { address, pathParts } from "../router";
import { Header } from "./header";
import { SECTIONS } from "./sections";
import { TypeErrors } from "./type_check";

const ROUTES = new Map<string, preact.FunctionComponent<{ name: string }>>([
  ["", Overview],
  ["lineage", Lineage],
  ["pipelines", Pipelines],
  ["pipelines/*", PipelinePage],
  ["catalog", Catalog],
  ["catalog/*", ModelPage],
  ["sources", Sources],
  ["sources/*", SourcePage],
  ["sources/*/messages", Messages],
  ["topics", Topics],
  ["quality", Quality],
  ["sensors", SensorsPage],
  ["sensors/*", SensorPage],
  ["plan", PlanPage],
  ["runs", Runs],
  ["runs/*", RunPage],
  ["deployments", Deployments],
  ["deployments/*", DeploymentPage],
  ["health", HealthPage],
  ["status", StatusPage],
  ["settings", SettingsPage],
]);

function CurrentPage() {
  const [error] = useErrorBoundary();
  const parts = pathParts();
  const Found = ROUTES.get(parts.map((part, position) => (position === 1 ? "*" : part)).join("/"));
  if (error) return <Empty title="This page could not be drawn">{String(error)}</Empty>;
  if (!project.value) return compile.value?.ok === false ? null : <Loading />;
  return Found ? <Found name={parts[1] ?? ""} /> : <NotFound what="page" />;
}

function Sidebar() {
  const here = pathParts()[0] ?? "";
  return (
    <nav class="sidebar" aria-label="Pages">
      <a class="brand" href="/">
        <img src="/icon.svg" alt="" />
        <span>stb</span>
      </a>
      {SECTIONS.map((section) => (
        <div key={section.title}>
          {section.title && <h6>{section.title}</h6>}
          {section.pages.map(({ path, label, Icon }) => (
            <a
              key={path}
              href={`/${path}`}
              title={label}
              aria-current={here === path ? "page" : undefined}
            >
              <Icon />
              <span>{label}</span>
            </a>
          ))}
        </div>
      ))}
    </nav>
  );
}

function CompileErrors() {
  const outcome = compile.value;
  if (!outcome || outcome.ok) return null;
  const errors = outcome.findings.filter((finding) => finding.severity === "error");
  return (
    <section class={project.value ? "alerts bounded" : "alerts"} aria-label="Compile errors">
      <p>
        <strong>The project has {counted(outcome.error_count, "error")}.</strong>{" "}
        <span class="dim">
          {project.value
            ? "Below is the last version that compiled."
            : "Save a correction, and this page follows."}
        </span>
      </p>
      <Findings of={errors} />
    </section>
  );
}

function Outage() {
  const cause = connection.value?.is_up === false ? connection.value.findings[0] : undefined;
  if (isServerUp.value && !cause) return null;
  return (
    <section class="alerts">
      <Notice tone="warn">
        <p>
          <strong>
            {isServerUp.value ? sentence(cause?.message ?? "") : "stb dev does not answer"}.
          </strong>{" "}
          {warehouse.value && "The figures are from the last snapshot. "}This page keeps trying.
        </p>
        {isServerUp.value && cause?.hint && <p class="dim">Hint: {cause.hint}</p>}
      </Notice>
    </section>
  );
}

export function Shell() {
  return (
    <>
      <Sidebar />
      <Header />
      <main>
        <Outage />
        <CompileErrors />
        <TypeErrors />
        {pathParts()[0] !== "sensors" && <SensorErrors />}
        <CurrentPage key={address.value.pathname} />
      </main>
    </>
  );
}
