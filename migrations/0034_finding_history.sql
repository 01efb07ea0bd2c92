-- +goose Up
-- When findings came and went. That cannot be derived again, so it is part of the ledger.
CREATE TABLE ledger.job_finding_seen (
    job_key       uuid,
    code          text,
    severity      text NOT NULL,
    first_seen_at timestamptz NOT NULL,
    cleared_at    timestamptz,
    PRIMARY KEY (job_key, code)
);

CREATE TABLE ledger.host_finding_seen (
    host_key      uuid,
    code          text,
    first_seen_at timestamptz,
    cleared_at    timestamptz,
    severity      text NOT NULL,
    evidence      text NOT NULL,
    PRIMARY KEY (host_key, code, first_seen_at)
);
CREATE UNIQUE INDEX ON ledger.host_finding_seen (host_key, code) WHERE cleared_at IS NULL;
