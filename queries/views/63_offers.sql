-- What a scheduler's own record says of its nodes, and how fresh that is.

CREATE OR REPLACE VIEW watchers AS
SELECT cluster, scheduler,
    CASE WHEN rules.is_stale_poll(least(read_at, received_at)) THEN 'silent'
        WHEN error IS NOT NULL THEN 'failing'
        WHEN polled_at IS NULL THEN 'starting'
        ELSE 'reporting'
    END AS state,
    read_at AS last_heartbeat_at, last_answer_at, error, version
FROM (
    SELECT DISTINCT ON (cluster, scheduler) *, max(polled_at) OVER (PARTITION BY cluster, scheduler) AS last_answer_at
    FROM ledger.watch
    ORDER BY cluster, scheduler, received_at DESC, run_id DESC
) latest;

CALL rules.describe('watchers', 'Each scheduler that has had a watcher, and how that is doing.', $$
    scheduler: slurm or kubernetes.
    state: reporting; starting; failing, if its last poll was not answered in full; or silent after ten minutes with \
        no heartbeat.
    last_heartbeat_at: By the watcher's clock.
    last_answer_at: When the scheduler last listed its jobs and nodes.
    error: What went wrong in the last poll, in words for people.
    version: The watcher's version.
$$);

-- The last word on a node stands for a day without an answer, so that a drained one does not turn free in an outage.
CREATE OR REPLACE VIEW rules.offer AS
SELECT o.cluster, o.scheduler, node, gpus, gpu_type, partitions, rules.offer_state(flags) AS state, flags, reason,
    since, o.read_at, coalesce(polled_at, o.read_at) AS as_of
FROM ledger.latest_offer o LEFT JOIN ledger.watch w USING (run_id, cluster)
WHERE coalesce(polled_at, o.read_at) > now() - interval '1 day';

CREATE OR REPLACE VIEW host_offers AS
SELECT o.cluster, o.scheduler, o.node, h.host, h.host_key, gpus, gpu_type, partitions, state, flags, reason,
    coalesce(since, (
        SELECT min(read_at) FROM ledger.offer
        WHERE (cluster, scheduler, node) = (o.cluster, o.scheduler, o.node) AND read_at > coalesce((
            SELECT read_at FROM ledger.offer
            WHERE (cluster, scheduler, node) = (o.cluster, o.scheduler, o.node)
              AND (gpus, rules.offer_state(flags)) IS DISTINCT FROM (o.gpus, o.state)
            ORDER BY read_at DESC LIMIT 1), '-infinity'))) AS since,
    as_of
FROM rules.offer o
LEFT JOIN LATERAL (
    SELECT host, host_key FROM ledger.host JOIN cache.host USING (host_key)
    WHERE cluster = o.cluster AND rules.is_same_host(host, o.node)
    ORDER BY host = o.node DESC, host LIMIT 1
) h ON true;

-- A watcher that starts again repeats what it said, so only the changes count.
CREATE OR REPLACE VIEW host_offer_history AS
SELECT cluster, scheduler, node, gpus, gpu_type, rules.offer_state(flags) AS state, flags, reason,
    tstzrange(read_at, lead(read_at) OVER (PARTITION BY cluster, scheduler, node ORDER BY read_at)) AS during
FROM (
    SELECT *, ROW(gpus, gpu_type, flags, reason)::text
        IS DISTINCT FROM lag(ROW(gpus, gpu_type, flags, reason)::text) OVER of_node AS is_change
    FROM ledger.offer
    WINDOW of_node AS (PARTITION BY cluster, scheduler, node ORDER BY read_at)
) said
WHERE is_change;

DO $do$
DECLARE
    meanings constant text := $$
        scheduler: slurm or kubernetes.
        node: The scheduler's name for it.
        gpus: How many GPUs or partitions the scheduler offers there; NULL if it counts none, as under DRA.
        gpu_type: The scheduler's name for them, if they have one.
        partitions: Slurm's partitions.
        state: up; drained, or cordoned; down; reserved; or removed.
        flags, reason: In the scheduler's own words.
        since: When the reason was given, or else when a watcher first saw this state and number of GPUs.
        as_of: The last poll that confirmed it.
        during: From when a watcher first saw it so, until it saw otherwise.
    $$;
BEGIN
    CALL rules.describe('host_offers',
        'What each scheduler offers on each of its nodes now. The host is NULL where no collector has reported.',
        meanings);
    CALL rules.describe('host_offer_history', 'The same over time, with a row for each change.', meanings);
END $do$;
