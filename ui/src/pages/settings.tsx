import { useApi } from "../api/hooks";
import { compile, connection, project, pulse, revision, warehouse } from "../api/store";
import type { Settings } from "../api/types";
import { Card, Facts, Page, Status } from "../components/basics";
import { Findings, Loaded } from "../components/states";
import { Table } from "../components/table";
import { count, duration, time, timeZone } from "../format";
import { connectionWord } from "../shell/header";
import { TypeCheckFact, typeCheckRemarks } from "../shell/type_check";

export function StatusPage() {
  const [facts, outcome, snapshot] = [project.value, compile.value, warehouse.value];
  const checkCount = (kind: string) =>
    count(facts?.checks.filter((check) => check.kind === kind).length);
  return (
    <Page title="Status" tags={<span class="dim">stb {pulse.value?.tool_version}</span>}>
      <div class="split even">
        <Card title="Project">
          <Facts
            of={{
              Compile: outcome && (
                <>
                  <Status of={outcome.ok ? "succeeded" : "failed"} />{" "}
                  <span class="dim">in {duration(outcome.elapsed_ms)}</span>
                </>
              ),
              "Type check": <TypeCheckFact />,
              "Compile warnings": count(outcome?.warning_count),
              Sources: count(facts?.sources.length),
              Pipelines: count(facts?.pipelines.length),
              Models: count(facts?.models.length),
              Tests: checkCount("test"),
              Audits: checkCount("audit"),
            }}
          />
        </Card>
        <Card title="Warehouse">
          <Facts
            of={{
              Connection: <Status of={connectionWord()} />,
              Server: connection.value?.address,
              Target: facts?.target,
              Database: `${facts?.database}${snapshot?.exists === false ? " (not created yet)" : ""}`,
              Lock:
                snapshot &&
                (snapshot.lock
                  ? `held by stb ${snapshot.lock.command} of ${snapshot.lock.user}@${snapshot.lock.host}`
                  : "free"),
              Snapshot: time(snapshot?.now),
              "Times are in": timeZone(),
            }}
          />
        </Card>
      </div>
      <Findings of={outcome?.findings.filter((finding) => finding.severity === "warning")} />
      <Findings of={typeCheckRemarks()} />
    </Page>
  );
}

function Tables({ of }: { of: Settings }) {
  const none = (text: string) => <p class="dim padded">{text}</p>;
  return (
    <>
      <Card title="Configuration" actions={<code class="dim">{of.root}</code>}>
        <Table
          rows={Object.entries(of.configuration)}
          columns={[
            { title: "Key", look: "code", cell: ([key]) => key },
            {
              title: "Value",
              look: "code wide",
              cell: ([, setting]) => <span title={setting.value}>{setting.value}</span>,
            },
            { title: "From", cell: ([, setting]) => <span class="dim">{setting.origin}</span> },
          ]}
        />
      </Card>
      <Card title="Variables">
        <Table
          rows={Object.entries(of.variables)}
          empty={none("The project has none.")}
          columns={[
            { title: "Name", look: "code", cell: ([name]) => name },
            {
              title: "Value",
              look: "code wide",
              cell: ([, variable]) => <span title={variable.value}>{variable.value}</span>,
            },
          ]}
        />
      </Card>
      <Card title="Macros">
        <Table
          rows={of.macros}
          empty={none("The project has none.")}
          columns={[
            { title: "Macro", look: "code", cell: (macro) => `@${macro.name}` },
            { title: "Description", look: "wide", cell: (macro) => macro.description },
            { title: "Defined in", look: "code", cell: (macro) => `${macro.path}:${macro.line}` },
          ]}
        />
      </Card>
    </>
  );
}

export function SettingsPage() {
  const answer = useApi<Settings>("settings", { renewOn: revision.value });
  return (
    <Page
      title="Settings"
      about="Read from the project's files, with secrets masked. To change one, edit its file."
    >
      <Loaded from={answer}>{(settings) => <Tables of={settings} />}</Loaded>
    </Page>
  );
}
