-- Whether the pipeline works, and what its failures leave unknown.

CREATE OR REPLACE VIEW pipeline_health AS
WITH at_work AS (
    -- An ingester reports every 2 s. A broker that does not answer can hold a report up for 10.
    SELECT count(*) AS ingesters, bool_or(broker_works) AS broker_works, min(broker_problem) AS broker_problem
    FROM ledger.ingester WHERE reported_at > now() - interval '20 seconds'
), part AS (
    SELECT 'ingester' AS part, ingesters > 0 AND (broker_works AND is_behind) IS NOT TRUE AS is_working,
        CASE WHEN ingesters = 0 AND pg_is_in_recovery()
                THEN 'none is seen at work: it is stopped, or this standby is behind its primary'
            WHEN ingesters = 0 THEN 'none is at work: it is stopped, or cannot write to Postgres'
            WHEN broker_works AND is_behind THEN 'it is behind, and facts wait in the broker'
            ELSE ingesters || ' at work'
        END AS detail,
        heard_until
    FROM at_work LEFT JOIN ledger.listening ON true, rules.is_outage(heard_until, now()) is_behind
    UNION ALL
    SELECT 'broker', broker_works,
        CASE broker_works WHEN true THEN 'it takes messages' WHEN false THEN broker_problem
            ELSE 'no ingester has looked' END,
        heard_until
    FROM at_work LEFT JOIN ledger.listening ON true
)
SELECT part, is_working, detail, heard_until FROM part;

CALL rules.describe('pipeline_health', 'Whether new records can reach the views: a row for each part on their way.', $$
    part: ingester or broker.
    is_working: NULL if nothing is known of it.
    detail: The same in plain words.
    heard_until: What hosts sent before this is stored. Of the time since, nothing may be known.
$$);

-- The runs that are the latest of their host, and do not vouch for the present. A host is not to blame if it was
-- heard until the pipeline stood still, and has since had under three minutes to catch up.
CREATE OR REPLACE VIEW rules.quiet_run AS
SELECT r.host_key, r.read_at, r.received_at, r.missing_seq,
    rules.is_silent(least(r.read_at, r.received_at)) AND NOT EXISTS (
        SELECT FROM ledger.listening, LATERAL (VALUES
            (CASE WHEN rules.is_outage(heard_until, now()) THEN tstzrange(heard_until, now()) END),
            (last_outage)) deaf (during)
        WHERE NOT rules.is_silent(upper(during)) AND NOT rules.is_silent(r.received_at + (now() - lower(during)))
    ) AS is_silent
FROM rules.run r
WHERE is_latest AND NOT is_alive;

-- When runs of two boots of one host reached the broker by turns. One machine sends its heartbeats in order, so all
-- of one boot's come before any of the next one's, however long they waited.
CREATE OR REPLACE VIEW rules.twin_run AS
SELECT host_key, one.boot_id, other.boot_id AS other_boot_id, one.received_at,
    tstzrange(greatest(one.first_received_at, other.first_received_at), one.received_at) AS during
FROM ledger.run one JOIN ledger.run other USING (host_key)
WHERE other.boot_id <> one.boot_id AND other.received_at >= one.received_at
  AND greatest(one.first_received_at, other.first_received_at) < one.received_at - interval '1 second';
