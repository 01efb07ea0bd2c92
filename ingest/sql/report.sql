-- Ingester $1 is at work. $2 is whether the broker is, $3 why not, and $4 how long its oldest fact has waited.
WITH forgotten AS (
    DELETE FROM ledger.ingester WHERE reported_at < now() - interval '1 hour' AND ingester_id <> $1
), reported AS (
    INSERT INTO ledger.ingester (ingester_id, reported_at, broker_works, broker_problem) VALUES ($1, now(), $2, $3)
    ON CONFLICT (ingester_id) DO UPDATE
    SET reported_at = excluded.reported_at, broker_works = excluded.broker_works,
        broker_problem = excluded.broker_problem
)
INSERT INTO ledger.listening AS old (heard_until)
SELECT now() - $4::interval WHERE $4::interval IS NOT NULL
ON CONFLICT (only_row) DO UPDATE
SET heard_until = excluded.heard_until,
    last_outage = CASE WHEN NOT rules.is_outage(old.heard_until, now()) THEN old.last_outage
        -- While a backlog is worked off, one report after another finds the pipeline behind.
        WHEN upper(old.last_outage) >= old.heard_until THEN tstzrange(lower(old.last_outage), now())
        ELSE tstzrange(old.heard_until, now())
    END
WHERE excluded.heard_until > old.heard_until
