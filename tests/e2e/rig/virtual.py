"""A site whose pipelines are virtual."""

from rig.site import Site

EVENTS = "pipelines/pl__main/events.sql"
TOTALS = "pipelines/pl__main/totals.sql"
NO_LIMITS = ("--retention-days", 0, "--minimum-rollback-deployments", 0)


def models_in(plan):
    return {item["logical_model_name"] for item in plan["prepared_shadow_objects"]}


class VirtualSite(Site):
    def configure(self, extra="", port=None):
        super().configure(f'[defaults]\npipeline_mode = "virtual"\n{extra}', port)

    def stage(self, *arguments, **options):
        return self.build(*arguments, **options)["deployment_id"]

    def promote(self, deployment):
        return self.json("deployment", "promote", deployment)

    def release(self, *arguments, **options):
        deployment = self.stage(*arguments, **options)
        self.promote(deployment)
        return deployment

    def roll_back(self, target="--previous"):
        return self.json("deployment", "rollback", target, "--auto-approve")

    def sweep(self, *limits):
        """Runs the janitor, by default keeping only what it must, and returns what it dropped."""
        return set(
            self.json("janitor", "--apply", *(limits or NO_LIMITS))["deleted_deployment_ids"]
        )

    def refuses(self, *arguments, **options):
        """Asserts that a command fails and changes no relation, and returns what it said."""
        before = self.db.user_tables()
        result = self.run(*arguments, code=1, **options)
        assert self.db.user_tables() == before
        return result.stderr

    def staged_models(self, *arguments):
        return models_in(self.json("plan", *arguments))

    def subtree(self, *arguments):
        (subtree,) = self.json("plan", *arguments)["rebuild_subtrees"]
        return subtree

    def states(self):
        listed = self.json("deployment", "list")["deployments"]
        return {item["deployment_id"]: item["state"] for item in listed}

    def bindings(self):
        """From each stable view to the deployment that it points into."""
        sql = """SELECT name, extract(as_select, '__([0-9]{8}T[0-9]{6}Z_[0-9a-zA-Z]+)') AS id
                 FROM system.tables WHERE database = currentDatabase() AND engine = 'View'
                 AND id != '' AND NOT endsWith(name, id)"""
        return dict(self.db.rows(sql))

    def scale_totals(self, factor):
        self.totals_model("totals", "events")
        self.edit(TOTALS, "sum(u.v)", f"sum(u.v * {factor})")
