INSERT INTO ledger.quarantine (message_key, received_at, subject, reason, payload)
VALUES (md5(convert_to($2, 'UTF8') || $4::bytea)::uuid, $1, $2, $3, $4)
ON CONFLICT (message_key) DO UPDATE SET reason = excluded.reason
