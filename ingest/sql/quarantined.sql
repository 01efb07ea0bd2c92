-- The next quarantined message after $1 whose key starts with $2.
SELECT message_key, received_at, subject, payload FROM ledger.quarantine
WHERE message_key > $1 AND starts_with(message_key::text, $2)
ORDER BY message_key LIMIT 1
