-- Forgets the runs of which nothing has landed in any lane for $1 days. An import is known for good.
DELETE FROM ledger.delivery d
WHERE d.lane <> 'import'
  AND current_date - d.last_on > $1
  AND NOT EXISTS (
      SELECT FROM ledger.delivery recent
      WHERE recent.host_key = d.host_key AND recent.run_id = d.run_id AND current_date - recent.last_on <= $1)
