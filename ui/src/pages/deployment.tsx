import { useState } from "preact/hooks";
import { useApi, useNewSnapshotIf } from "../api/hooks";
import { child, warehouse } from "../api/store";
import type { DeploymentDetail } from "../api/types";
import { Ago, Card, Page, Stat, Status } from "../components/basics";
import { Loaded, NotFound, Notice } from "../components/states";
import { bytes, fromUtc, time } from "../format";
import { deploymentDrawing } from "../graph/drawings";
import { Graph } from "../graph/graph";
import { canPromote, Discard, isPartial, Promote, RollBack, Switches } from "./deployment_dialogs";
import { Comparison } from "./deployment_diff";
import { GradeTag, type Readiness, ReadinessCard, useReadiness } from "./deployment_readiness";
import { sizeOf } from "./deployments";

function Body({ of, readiness }: { of: DeploymentDetail; readiness: Readiness | null }) {
  const { deployment, models, promotion } = of;
  const isPromotable = promotion.deployment_id !== null;
  const isDropped = deployment.physical_relation_names.length === 0;
  const scope = deploymentDrawing(deployment.deployment_id, models);
  const [created, published] = [
    fromUtc(deployment.created_at),
    fromUtc(deployment.latest_published_at),
  ];
  return (
    <>
      {isDropped && (
        <Notice tone="info">
          Its tables have been dropped, so it cannot be published{published ? " again" : ""}.
        </Notice>
      )}
      <div class="stats">
        <Stat
          label="Models"
          value={models.length}
          note={`${deployment.active_binding_names.length} published`}
        />
        <Stat label="Size on disk" value={bytes(sizeOf(deployment))} />
        <Stat label="Created" value={<Ago at={created} />} note={time(created)} />
        <Stat
          label="Last published"
          value={published ? <Ago at={published} /> : "never"}
          note={published && time(published)}
        />
      </div>
      {readiness && <ReadinessCard of={readiness} />}
      {scope.nodes.length > 0 && (
        <Card>
          <Graph of={scope} />
        </Card>
      )}
      {!isDropped && deployment.state !== "incomplete" && (
        <Comparison id={deployment.deployment_id} published={of.published} />
      )}
      {!isDropped && deployment.state === "superseded" && !of.rollback.digest && (
        <Card title="Why there is no rollback to it">
          <Switches of={of.rollback} />
        </Card>
      )}
      {!isDropped && (!isPromotable || promotion.switches.length > 0) && (
        <Card title={isPromotable ? "What promoting it would do" : "Why it cannot be promoted"}>
          <Switches of={promotion} />
        </Card>
      )}
    </>
  );
}

function Detail({ name }: { name: string }) {
  const [dialog, setDialog] = useState<"promote" | "rollback" | "discard">();
  const answer = useApi<DeploymentDetail>(`deployments/${encodeURIComponent(name)}`, {
    renewOn: JSON.stringify([
      child.value?.number,
      child.value?.is_running,
      warehouse.value?.inventory,
    ]),
  });
  const detail = answer.data;
  const deployment = detail?.deployment;
  const isUnpublished = Boolean(
    deployment && !deployment.latest_published_at && deployment.physical_relation_names.length > 0,
  );
  const isStaged = isUnpublished && Boolean(detail && canPromote(detail));
  const readiness = useReadiness(name, isStaged);
  const listed = warehouse.value?.inventory.deployments.find((it) => it.deployment_id === name);
  useNewSnapshotIf(Boolean(deployment && warehouse.value) && listed?.state !== deployment?.state);
  if (answer.failure?.status === 404) return <NotFound what="deployment" name={name} />;
  const close = () => setDialog(undefined);
  const promote = () => {
    if (!readiness.isLoading) readiness.renew(false);
    setDialog("promote");
  };
  return (
    <Page
      title={name}
      parent={["Deployments", "/deployments"]}
      tags={
        <>
          {deployment && <Status of={deployment.state} />}
          {isStaged && readiness.data && <GradeTag of={readiness.data.assessment} />}
        </>
      }
      actions={
        <>
          {isUnpublished && deployment?.state !== "active" && (
            <button type="button" onClick={() => setDialog("discard")}>
              Discard…
            </button>
          )}
          {detail?.rollback.digest && (
            <button type="button" onClick={() => setDialog("rollback")}>
              Roll back to this…
            </button>
          )}
          {detail && canPromote(detail) && (
            <button type="button" class="primary" onClick={promote}>
              {isPartial(detail) ? "Finish promotion…" : "Promote…"}
            </button>
          )}
        </>
      }
    >
      <Loaded from={answer}>
        {(data) => <Body of={data} readiness={isStaged ? readiness : null} />}
      </Loaded>
      {dialog === "promote" && <Promote id={name} readiness={readiness} onClose={close} />}
      {dialog === "rollback" && <RollBack id={name} onClose={close} />}
      {dialog === "discard" && <Discard id={name} onClose={close} />}
    </Page>
  );
}

/** The key keeps an open dialog from following the address to another deployment. */
export function DeploymentPage({ name }: { name: string }) {
  return <Detail key={name} name={name} />;
}
