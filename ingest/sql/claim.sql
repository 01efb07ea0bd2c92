-- Enters a message in the ledger, and changes no row if it is there already.
-- The row stays locked, so a second ingester with the same message waits and then sees it.
WITH host AS (
    INSERT INTO ledger.host (host_key, cluster, host) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING
)
INSERT INTO ledger.delivery AS d (host_key, run_id, lane, landed)
VALUES ($1, $4, $5, int8multirange(int8range($6, $6, '[]')))
ON CONFLICT (host_key, run_id, lane) DO UPDATE SET landed = d.landed + excluded.landed, last_on = current_date
WHERE NOT d.landed @> excluded.landed
RETURNING lane = 'facts' AND ledger.last_missing(landed, $6) > 0 AS follows_gap
