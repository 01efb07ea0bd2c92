CREATE OR REPLACE VIEW collector_runs AS
SELECT h.cluster, h.host, r.host_key, r.boot_id, r.run_id, r.started_at, r.read_at AS last_heartbeat_at,
    r.received_at, r.version,
    r.dropped_facts - coalesce(before.facts, 0) AS dropped_facts,
    r.dropped_detail - coalesce(before.detail, 0) AS dropped_detail,
    r.spool_bytes,
    (SELECT sum(upper(gap) - lower(gap))::bigint
     FROM ledger.delivery d, unnest(ledger.missing(d.landed)) gap
     WHERE d.host_key = r.host_key AND d.run_id = r.run_id) AS missing_messages,
    r.missing_seq > 0 OR EXISTS (
        SELECT FROM ledger.delivery d
        WHERE (d.host_key, d.run_id, d.lane) = (r.host_key, r.run_id, 'facts') AND lower(ledger.missing(landed)) > r.seq
    ) AS ends_in_gap
FROM rules.run r JOIN ledger.host h USING (host_key)
LEFT JOIN LATERAL (
    -- A tally counts on across runs, so what the earlier ones dropped is taken off.
    SELECT max(earlier.dropped_facts) AS facts, max(earlier.dropped_detail) AS detail
    FROM ledger.run own JOIN ledger.run earlier USING (host_key, tally)
    WHERE (own.host_key, own.run_id) = (r.host_key, r.run_id) AND own.dropped_facts + own.dropped_detail > 0
      AND (earlier.dropped_facts, earlier.dropped_detail, earlier.run_id)
        < (own.dropped_facts, own.dropped_detail, own.run_id)
) before ON true;

CALL rules.describe('collector_runs',
    'The stretches for which a host''s record is whole. Between them nothing is known.', $$
    boot_id: The kernel's boot id.
    run_id: A collector starts a new run when it starts, after it stalled, and after facts were dropped or lost.
    started_at: The run's first reading.
    last_heartbeat_at: Its latest reading before which no fact is missing, by the host's clock.
    received_at: When the broker got its latest heartbeat.
    version: The collector's version.
    dropped_facts, dropped_detail: Messages lost to a full or damaged spool, in this run and the gap before it.
    spool_bytes: What was waiting for the broker at the last heartbeat.
    missing_messages: Messages that later ones have overtaken: still on their way, quarantined or lost. NULL if none.
    ends_in_gap: Whether facts are missing after last_heartbeat_at, as after a restore from a backup.
$$);

CREATE OR REPLACE VIEW source_failures AS
SELECT h.cluster, h.host, f.host_key, f.source, f.error,
    rules.wall_time(f.since_ns, f.uptime_ns, f.read_at) AS started_at,
    CASE WHEN f.is_over THEN f.read_at END AS ended_at,
    NOT f.is_over AND coalesce(f.run_id = latest.run_id, false) AS is_open,
    f.code,
    -- A code that this release does not know counts as blind.
    f.source = 'processes' AND f.code <> 'partial' AS is_blind,
    CASE WHEN f.is_over THEN f.read_at ELSE run.read_at END AS known_until
FROM ledger.failure f
JOIN ledger.host h USING (host_key)
LEFT JOIN ledger.run run USING (host_key, run_id)
LEFT JOIN cache.host latest USING (host_key);

CALL rules.describe('source_failures', 'Each stretch in which a collector could not read one of its sources.', $$
    source: What it was reading.
    error: What went wrong at the first failed reading, in words for people.
    started_at: The first failed reading.
    ended_at: The first good reading after it; NULL if its run saw none.
    is_open: Whether it was still failing at the host's last report.
    code: unreadable; partial if the rest was read; or too_many processes to follow. A new code starts a new stretch.
    is_blind: Whether the collector could not list the processes, so that it knew nothing of the GPUs' use.
    known_until: Its end, or else the last heartbeat of its run.
$$);

CREATE OR REPLACE VIEW hosts AS
SELECT h.cluster, h.host, h.host_key,
    CASE WHEN run.is_alive THEN 'reporting'
        WHEN run.run_id IS NULL THEN 'no collector'
        WHEN NOT run.is_heard AND (SELECT is_silent FROM rules.quiet_run WHERE host_key = h.host_key) THEN 'silent'
        ELSE 'unknown'
    END AS state,
    run.heard_at AS last_heartbeat_at, run.lag, run.version,
    CASE WHEN latest.topology_key IS NOT NULL
        THEN (SELECT count(*) FROM cache.card WHERE topology_key = latest.topology_key) END AS cards,
    CASE WHEN latest.topology_key IS NOT NULL
        THEN (SELECT count(*) FROM cache.gpu WHERE topology_key = latest.topology_key) END AS gpu_nodes,
    totals.dropped_facts, totals.dropped_detail, run.spool_bytes,
    ARRAY(
        SELECT source FROM ledger.failure
        WHERE host_key = h.host_key AND run_id = latest.run_id AND NOT is_over
        ORDER BY source
    ) AS failing_sources,
    latest.topology_key
FROM ledger.host h
JOIN cache.host latest USING (host_key)
LEFT JOIN rules.run run USING (host_key, run_id)
CROSS JOIN LATERAL (
    SELECT sum(facts)::bigint AS dropped_facts, sum(detail)::bigint AS dropped_detail
    FROM (
        SELECT max(dropped_facts) AS facts, max(dropped_detail) AS detail FROM ledger.run
        WHERE host_key = h.host_key GROUP BY coalesce(tally, run_id::text)
    ) tallies
) totals;

CALL rules.describe('hosts', 'Each host, and the health of its collector.', $$
    state: reporting; silent after three minutes with no fresh heartbeat; no collector, if only traces name it; or \
        unknown, while the pipeline could not have heard it, or until it has made up for facts that were lost.
    last_heartbeat_at: Its latest reading, by its own clock unless that is over a minute ahead of the broker's.
    lag: From that reading to the broker. It includes any error of the host's clock.
    version: Its collector's version.
    cards: Its GPUs as PCI devices.
    gpu_nodes: Its GPUs as KFD nodes, which counts partitions.
    dropped_facts, dropped_detail: Messages ever lost to a full or damaged spool.
    spool_bytes: What was waiting for the broker at the last heartbeat.
    failing_sources: See source_failures.
$$);

CREATE OR REPLACE VIEW quarantine AS
SELECT message_key, received_at, subject, reason, octet_length(payload) AS bytes FROM ledger.quarantine;

CALL rules.describe('quarantine',
    'Messages that could not be stored. They are kept whole until they are replayed or discarded.', $$
    message_key: A hash of the subject and the payload.
    received_at: When the broker got it.
    subject: Its NATS subject, which names the sender.
    reason: Why it was refused.
    bytes: Its size.
$$);
