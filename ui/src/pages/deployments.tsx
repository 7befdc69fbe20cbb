import { Rocket } from "lucide-preact";
import { useState } from "preact/hooks";
import { project, warehouse } from "../api/store";
import type { Deployment } from "../api/types";
import { Ago, Card, Page, Status } from "../components/basics";
import { Filter } from "../components/controls";
import { Empty, WithSnapshot } from "../components/states";
import { Table } from "../components/table";
import { bytes, fromUtc, words } from "../format";
import { link, param } from "../router";
import { CleanUp, RollBack } from "./deployment_dialogs";

/** Null for one that is newer than the snapshot. */
export function sizeOf(deployment: Deployment): number | null {
  if (deployment.physical_relation_names.length === 0) return 0;
  const relations = warehouse.value?.relations.filter(
    (item) => item.deployment === deployment.deployment_id,
  );
  return relations?.length
    ? relations.reduce((sum, relation) => sum + (relation.bytes ?? 0), 0)
    : null;
}

function NoDeployments() {
  const isVirtual = project.value?.pipelines.some((pipeline) => pipeline.mode === "virtual");
  return (
    <Empty icon={<Rocket />} title="No deployments">
      {isVirtual ? (
        <a href="/plan">Stage the first one</a>
      ) : (
        <>
          This project builds in place. To stage changes beside the live tables, set{" "}
          <code>pipeline_mode = "virtual"</code> under <code>[defaults]</code>.
        </>
      )}
    </Empty>
  );
}

export function Deployments() {
  const [dialog, setDialog] = useState<"rollback" | "janitor">();
  const all = warehouse.value?.inventory.deployments ?? [];
  const close = () => setDialog(undefined);
  return (
    <Page
      title="Deployments"
      actions={
        all.length > 0 && (
          <>
            <Filter
              name="state"
              all="Any state"
              options={[...new Set(all.map((item) => item.state))]}
              label={words}
            />
            <button type="button" onClick={() => setDialog("rollback")}>
              Roll back…
            </button>
            <button type="button" onClick={() => setDialog("janitor")}>
              Clean up…
            </button>
          </>
        )
      }
    >
      <Card>
        <WithSnapshot>
          {() => (
            <Table
              rows={all.filter((item) => !param("state") || item.state === param("state"))}
              keyOf={(item) => item.deployment_id}
              empty={all.length === 0 ? <NoDeployments /> : undefined}
              columns={[
                {
                  title: "Deployment",
                  look: "code",
                  cell: (item) => (
                    <a href={link(["deployments", item.deployment_id])}>{item.deployment_id}</a>
                  ),
                },
                { title: "State", cell: (item) => <Status of={item.state} /> },
                { title: "Roots", look: "code wide", cell: (item) => item.root_names.join(", ") },
                {
                  title: "Views bound",
                  look: "number",
                  cell: (item) => item.active_binding_names.length,
                },
                {
                  title: "Size",
                  look: "number",
                  cell: (item) =>
                    item.physical_relation_names.length > 0 ? bytes(sizeOf(item)) : "dropped",
                },
                {
                  title: "Created",
                  look: "number",
                  cell: (item) => <Ago at={fromUtc(item.created_at)} />,
                },
                {
                  title: "Published",
                  look: "number",
                  cell: (item) => <Ago at={fromUtc(item.latest_published_at)} />,
                },
              ]}
            />
          )}
        </WithSnapshot>
      </Card>
      {dialog === "rollback" && <RollBack onClose={close} />}
      {dialog === "janitor" && <CleanUp onClose={close} />}
    </Page>
  );
}
