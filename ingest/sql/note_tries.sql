-- Notes that message $1 has been begun $2 times and not finished. Nothing is kept for 0.
WITH cleared AS (
    DELETE FROM ledger.attempt WHERE message_key = $1 AND $2 = 0
)
INSERT INTO ledger.attempt (message_key, tries) SELECT $1, $2 WHERE $2 > 0
ON CONFLICT (message_key) DO UPDATE SET tries = excluded.tries
