-- +goose Up
-- As in 0023, but the delivery is read into a variable. With a subquery for its argument, ledger.last_missing
-- could not be inlined, and was planned again for each heartbeat.
-- +goose StatementBegin
CREATE OR REPLACE FUNCTION ledger.weigh_heartbeat() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    between_readings constant interval := (NEW.uptime_ns - OLD.uptime_ns) / 1000 * interval '1 microsecond';
    between_arrivals constant interval := NEW.received_at - OLD.received_at;
    facts int8multirange;
BEGIN
    SELECT landed INTO facts FROM ledger.delivery WHERE (host_key, run_id, lane) = (NEW.host_key, NEW.run_id, 'facts');
    NEW.missing_seq := ledger.last_missing(facts, NEW.seq);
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
