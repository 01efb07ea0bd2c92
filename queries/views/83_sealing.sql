-- How old jobs lose their processes. A job is first sealed, so that nothing derives it again from what is left.
-- Its processes go once its neighbours are sealed too, since their findings rest on them.

-- The refresh must be done with it. Imports are left whole, as they are by retention, and so are the jobs of an id
-- that several users claimed, since those are built together.
CREATE OR REPLACE FUNCTION rules.can_seal(aged cache.job) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM cache.judgement WHERE job_key = aged.job_key AND had_ended)
        AND NOT EXISTS (SELECT FROM cache.history)
        AND NOT EXISTS (SELECT FROM cache.stale_job WHERE job_key = aged.job_key)
        AND NOT EXISTS (
            SELECT FROM cache.job_host JOIN cache.stale_host USING (host_key)
            WHERE job_key = aged.job_key AND (process_keys <> '{}' OR jobs <> '{}'))
        AND NOT EXISTS (SELECT FROM cache.split_job WHERE job_id = aged.job_id OR claimed_id = aged.job_id)
        AND NOT EXISTS (SELECT FROM rules.process_group WHERE job_key = aged.job_key AND from_trace);
END $$;

-- Whether a job that may yet be judged ran beside this one, or took its GPUs over.
CREATE OR REPLACE FUNCTION rules.has_unsealed_neighbour(aged cache.job) RETURNS boolean
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN EXISTS (
        SELECT FROM cache.job_host own, LATERAL (
            SELECT job_key, started_at FROM cache.job_host WHERE host_key = own.host_key AND ended_at >= aged.started_at
            UNION ALL
            SELECT job_key, started_at FROM cache.job_host h
            WHERE host_key = own.host_key AND ended_at IS NULL
              AND (SELECT last_seen_at >= aged.started_at FROM rules.job WHERE job_key = h.job_key)
            OFFSET 0 -- so that each host's jobs are looked up in the index
        ) neighbour
        WHERE own.job_key = aged.job_key AND neighbour.started_at <= aged.last_seen_at + rules.sample_gap()
          AND (SELECT process_count > 0 AND NOT is_sealed FROM cache.job WHERE job_key = neighbour.job_key));
END $$;

-- Drops so many of a job's processes, and tells whether those were the last. Their launches go with their partitions.
CREATE OR REPLACE FUNCTION rules.drop_processes(job uuid, most integer) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    processes constant uuid[] := ARRAY(SELECT process_key FROM cache.process WHERE job_key = job LIMIT most);
BEGIN
    DELETE FROM ledger.kernel_totals WHERE process_key = ANY (processes);
    DELETE FROM ledger.device WHERE process_key = ANY (processes);
    DELETE FROM ledger.runtime WHERE process_key = ANY (processes);
    DELETE FROM ledger.probe_session WHERE process_key = ANY (processes);
    DELETE FROM ledger.stream_mask WHERE process_key = ANY (processes);
    DELETE FROM ledger.engine_use WHERE process_key = ANY (processes);
    DELETE FROM ledger.mapped WHERE process_key = ANY (processes);
    DELETE FROM ledger.process WHERE process_key = ANY (processes);
    DELETE FROM cache.process WHERE process_key = ANY (processes);
    RETURN cardinality(processes) < most;
END $$;

-- Takes the next job after the given one that ended more than so many days ago and still has processes, as far as it
-- can go now. It returns that job, or no row if there is none, or if the turn is not to be had.
CREATE OR REPLACE FUNCTION rules.age_next_job(days integer, after_at timestamptz, after_key uuid)
RETURNS SETOF cache.job
LANGUAGE plpgsql AS $$
DECLARE
    aged cache.job;
BEGIN
    IF NOT rules.wait_for_turn(true) THEN
        RETURN;
    END IF;

    SELECT * INTO aged FROM cache.job
    WHERE NOT is_open AND process_count > 0 AND NOT processes_dropped
      AND (last_seen_at, job_key) > (after_at, after_key) AND last_seen_at < now() - days * interval '1 day'
    ORDER BY last_seen_at, job_key LIMIT 1
    FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    IF NOT aged.is_sealed AND rules.can_seal(aged) THEN
        UPDATE cache.job SET is_sealed = true WHERE job_key = aged.job_key RETURNING * INTO aged;
    END IF;
    IF aged.is_sealed AND NOT rules.has_unsealed_neighbour(aged) THEN
        aged.processes_dropped := rules.drop_processes(aged.job_key, 5000);
        UPDATE cache.job SET processes_dropped = aged.processes_dropped WHERE job_key = aged.job_key;
    END IF;
    RETURN NEXT aged;
END $$;
