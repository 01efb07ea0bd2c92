-- Gives a row if a fact before number $3 is still missing from run $2 of host $1, and notes that as a loss.
-- For a watcher, the row has the last poll that landed whole.
WITH gap AS (
    SELECT host_key, run_id FROM ledger.delivery
    WHERE (host_key, run_id, lane) = ($1, $2, 'facts') AND ledger.last_missing(landed, $3) > 0
), noted AS (
    UPDATE ledger.run r SET has_lost_facts = true FROM gap
    WHERE (r.host_key, r.run_id) = (gap.host_key, gap.run_id) AND missing_seq > 0 AND NOT has_lost_facts
)
SELECT (SELECT max(polled_at) FROM ledger.watch w WHERE (w.cluster, '@' || w.scheduler) = (h.cluster, h.host))
FROM gap JOIN ledger.host h USING (host_key)
