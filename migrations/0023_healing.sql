-- +goose Up
-- Readers wait for these changes, so none of them reads or rewrites a table.
LOCK TABLE ledger.run, ledger.watch, cache.handover;

-- The start for which the sample was chosen, and among how many windows.
ALTER TABLE cache.handover ADD COLUMN for_start timestamptz, ADD COLUMN windows bigint;

-- The ingester fills no column that has a default. The triggers below keep those.
ALTER TABLE ledger.run
    ADD COLUMN host_read_at      timestamptz, -- read_at as the host gave it, before the broker's clock bounded it
    ADD COLUMN first_received_at timestamptz NOT NULL DEFAULT 'infinity', -- of the run's first heartbeat
    ADD COLUMN is_prompt         boolean NOT NULL DEFAULT false, -- the heartbeat did not wait in the spool
    ADD COLUMN missing_seq       bigint NOT NULL DEFAULT 0,      -- the last fact before it that has not landed
    ADD COLUMN whole_until_ns    bigint NOT NULL DEFAULT 0,      -- if there is one, the last heartbeat before the gap
    ADD COLUMN has_lost_facts    boolean NOT NULL DEFAULT false; -- an ingester has made sure that the gap will stay

ALTER TABLE ledger.watch
    ADD COLUMN claimed_poll_at timestamptz, -- polled_at, even if facts before it are missing
    ADD COLUMN missing_seq     bigint NOT NULL DEFAULT 0;

-- The numbers that later messages have overtaken.
CREATE FUNCTION ledger.missing(landed int8multirange) RETURNS int8multirange LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN int8multirange(int8range(1, upper(landed))) - landed;

-- The last of a run's facts before a message that has not landed, or 0.
CREATE FUNCTION ledger.last_missing(landed int8multirange, seq bigint) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN coalesce(upper(ledger.missing(landed) * int8multirange(int8range(NULL, seq))) - 1, 0);

-- A heartbeat says that all before it was sent. It is believed only if all that has also landed.
-- +goose StatementBegin
CREATE FUNCTION ledger.weigh_heartbeat() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    between_readings constant interval := (NEW.uptime_ns - OLD.uptime_ns) / 1000 * interval '1 microsecond';
    between_arrivals constant interval := NEW.received_at - OLD.received_at;
BEGIN
    NEW.missing_seq := ledger.last_missing((
        SELECT landed FROM ledger.delivery WHERE (host_key, run_id, lane) = (NEW.host_key, NEW.run_id, 'facts')
    ), NEW.seq);
    IF NEW.missing_seq = 0 THEN
        NEW.has_lost_facts := false;
    ELSIF TG_OP = 'INSERT' THEN
        NEW.whole_until_ns := NEW.since_ns;
    ELSIF OLD.missing_seq = 0 THEN
        NEW.whole_until_ns := OLD.uptime_ns;
    END IF;

    NEW.first_received_at := least(NEW.first_received_at, NEW.received_at);
    IF NEW.seq > OLD.seq THEN
        -- Heartbeats that waited arrive in a burst, or from a spool that is far from empty.
        NEW.is_prompt := between_arrivals BETWEEN between_readings * 0.8 AND between_readings * 1.2
            AND NEW.spool_bytes <= 65536;
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER weigh BEFORE INSERT OR UPDATE ON ledger.run FOR EACH ROW EXECUTE FUNCTION ledger.weigh_heartbeat();

-- The same holds for a watcher's poll. Its sender is the only host that has its run.
-- +goose StatementBegin
CREATE FUNCTION ledger.weigh_poll() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.missing_seq := ledger.last_missing((
        SELECT landed FROM ledger.host h JOIN ledger.delivery USING (host_key)
        WHERE (h.host, h.cluster, run_id, lane) = ('@' || NEW.scheduler, NEW.cluster, NEW.run_id, 'facts')
    ), NEW.seq);
    IF NEW.missing_seq > 0 THEN
        NEW.polled_at := OLD.polled_at;
    ELSIF OLD.missing_seq > 0 THEN
        NEW.polled_at := NEW.claimed_poll_at;
    END IF;
    RETURN NEW;
END $$;
-- +goose StatementEnd
CREATE TRIGGER weigh BEFORE INSERT OR UPDATE ON ledger.watch FOR EACH ROW EXECUTE FUNCTION ledger.weigh_poll();

-- A message that comes late may close a gap, and then the heartbeat after it is weighed again.
-- +goose StatementBegin
CREATE FUNCTION ledger.weigh_again() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WITH run AS (
        UPDATE ledger.run SET seq = seq
        WHERE (host_key, run_id) = (NEW.host_key, NEW.run_id) AND missing_seq > ledger.last_missing(NEW.landed, seq)
        RETURNING read_at
    ), watch AS (
        UPDATE ledger.watch SET seq = seq
        WHERE run_id = NEW.run_id AND missing_seq > ledger.last_missing(NEW.landed, seq)
        RETURNING read_at
    )
    INSERT INTO cache.mark (kind, host_key, run_id, read_at)
    SELECT 'heartbeat', NEW.host_key, NEW.run_id, read_at FROM run
    UNION ALL
    SELECT 'poll', NEW.host_key, NEW.run_id, read_at FROM watch;
    RETURN NULL;
END $$;
-- +goose StatementEnd
CREATE TRIGGER weigh_again AFTER UPDATE ON ledger.delivery
FOR EACH ROW WHEN (NEW.lane = 'facts' AND upper(NEW.landed) = upper(OLD.landed)) EXECUTE FUNCTION ledger.weigh_again();

-- How often ingesters have begun with a message and never finished.
CREATE TABLE ledger.attempt (
    message_key uuid PRIMARY KEY,
    tries       integer NOT NULL
);

-- The ingesters that are at work, and what each last found of the broker.
CREATE TABLE ledger.ingester (
    ingester_id    uuid PRIMARY KEY,
    reported_at    timestamptz NOT NULL,
    broker_works   boolean, -- NULL until it has looked
    broker_problem text
);

-- Whether a host could have been heard, had it spoken.
CREATE TABLE ledger.listening (
    only_row    boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    heard_until timestamptz NOT NULL, -- the broker took messages, and the facts that it had by then are stored
    last_outage tstzrange             -- the last time that stood still for long
);
