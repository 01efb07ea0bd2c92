-- +goose Up
-- The manifest of each imported file. Its records carry import_id as their run and boot.
CREATE TABLE ledger.import (
    import_id    uuid PRIMARY KEY,
    lane         text NOT NULL CHECK (lane = 'import'),
    cluster      text NOT NULL,
    received_at  timestamptz NOT NULL,
    detail       integer NOT NULL, -- of two manifests, the one that says more wins
    messages     bigint CHECK (messages BETWEEN 0 AND 1e12), -- NULL until the last was sent
    file         text NOT NULL,
    format       text NOT NULL,
    launches     bigint NOT NULL,
    jobs         bigint NOT NULL,
    timings_hash text,
    rows_hash    text,
    boot_clock   boolean NOT NULL,
    booted_at    timestamptz,
    written_at   timestamptz NOT NULL
);
CREATE INDEX ON ledger.import (timings_hash);

-- The imports whose messages have all landed. A trace counts from then on, unless it repeats another.
CREATE TABLE ledger.import_completion (
    import_id    uuid PRIMARY KEY,
    completed_at timestamptz NOT NULL,
    repeats      uuid
);

CREATE INDEX ON ledger.delivery (run_id) WHERE lane = 'import';
CREATE INDEX traced_by_import ON ledger.process (run_id) WHERE boot_id = run_id;
CREATE INDEX traced_by_host ON ledger.process (host_key) WHERE boot_id = run_id AND read_at IS NULL;

-- A message of any kind can be the one that completes an import.
-- +goose StatementBegin
CREATE FUNCTION ledger.mark_delivery() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO cache.mark (kind, host_key, run_id) VALUES ('delivery', NEW.host_key, NEW.run_id);
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER mark_import AFTER INSERT OR UPDATE ON ledger.delivery
FOR EACH ROW WHEN (NEW.lane = 'import') EXECUTE FUNCTION ledger.mark_delivery();

CREATE TABLE ledger.accounting (
    cluster        text,
    scheduler      text,
    job_id         text,
    attempt        integer,
    submitted_at   timestamptz,
    read_at        timestamptz NOT NULL,
    job_name       text,
    account        text,
    partition      text,
    started_at     timestamptz,
    ended_at       timestamptz,
    array_id       text,
    user_name      text,
    state          text,
    exit_code      text,
    gpu_count      integer,
    submit_unknown boolean NOT NULL,
    progress       integer NOT NULL, -- 0 only its steps are known, 1 waiting, 2 started, 3 interrupted, 4 over
    PRIMARY KEY (job_id, cluster, scheduler, attempt, submitted_at)
);
