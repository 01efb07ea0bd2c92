-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table.
LOCK TABLE ledger.kernel_totals;

-- One histogram for each of a row's totals, packed as rules.percentile_ns reads it. Postgres takes these in without a
-- call for each number, and a query that wants no percentile never opens them.
-- It is NULL where the totals have their own buckets and weights, as in older and folded rows.
ALTER TABLE ledger.kernel_totals ADD COLUMN histograms bytea[] COMPRESSION lz4;

-- What folding leaves with a process is under Postgres's usual 2 KB, and would be stored uncompressed.
ALTER TABLE ledger.kernel_totals SET (toast_tuple_target = 1024);
