-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table.
LOCK TABLE ledger.process, ledger.probe_session, ledger.kernel_totals, ledger.launches;

ALTER TABLE ledger.process ADD COLUMN asked_for_probe boolean;
ALTER TABLE ledger.probe_session ADD COLUMN recovered boolean;
ALTER TABLE ledger.launches ADD COLUMN correction_ns bytea COMPRESSION lz4;
ALTER TYPE ledger.kernel_total ADD ATTRIBUTE correction_ns bigint, ADD ATTRIBUTE graph_calls bigint;

-- In ledger.kernel and in the totals, a graph is a kernel with this key.
CREATE TABLE ledger.graph (
    graph_key   bigint PRIMARY KEY,
    sizes       bigint NOT NULL,
    kernel_keys bigint[] NOT NULL,
    times       integer[] NOT NULL
);
