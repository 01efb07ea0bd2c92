-- +goose Up
-- Only these stored rows can have another code than the default. The trigger of the last file chooses it.
-- This is a file of its own, so that no reader waits for it.
UPDATE ledger.failure SET code = NULL WHERE source = 'processes';
