-- Forgets the runs of which nothing has landed for $1 days. An import is known for good.
DELETE FROM ledger.delivery d
WHERE lane <> 'import' AND current_date - last_on > $1
  AND NOT EXISTS (SELECT FROM ledger.delivery WHERE host_key = d.host_key AND run_id = d.run_id AND current_date - last_on <= $1)
