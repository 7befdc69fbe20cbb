from providers.webhook import Webhook
from streambuild.events import AuditCompleted, AuditTransition
from streambuild.sensors import EventSensorContext, SensorRetryPolicy, SkipReason, event_sensor


@event_sensor(
    on=AuditCompleted,
    default_status="running",
    retry_policy=SensorRetryPolicy(max_attempts=5, backoff_seconds=30),
)
def audit_alerts(ctx: EventSensorContext[AuditCompleted], webhook: Webhook):
    """Posts to SHOP_WEBHOOK_URL when an audit starts to fail, and when it recovers."""
    event = ctx.event
    if event.transition == AuditTransition.NEW_FAILURE:
        cause = event.error_message or f"failing rows: {event.failure_count}"
        text = f"Audit '{event.audit_name}' fails on {ctx.target} ({cause})"
    elif event.transition == AuditTransition.RECOVERED:
        text = f"Audit '{event.audit_name}' passes again on {ctx.target}"
    else:
        return SkipReason("nothing has changed")

    if not webhook.url:
        return SkipReason("SHOP_WEBHOOK_URL is not set")
    ctx.step("post", lambda: webhook.post(text))
