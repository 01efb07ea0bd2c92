-- The private views that the public ones, the refresh and the findings are built on.

-- A collector's run. read_at and uptime_ns are those of its last heartbeat with no gap before it, and heard_at and
-- heard_ns those of its very last. A wall clock that is ahead cannot keep a dead host alive, and one that is known
-- to be behind does not make a live one silent.
CREATE OR REPLACE VIEW rules.run AS
SELECT r.host_key, r.run_id, r.boot_id, rules.wall_time(r.since_ns, r.uptime_ns, r.read_at) AS started_at,
    r.read_at - unconfirmed AS read_at, r.received_at, r.version, r.dropped_facts, r.dropped_detail, r.spool_bytes,
    CASE WHEN r.missing_seq = 0 THEN r.uptime_ns ELSE r.whole_until_ns END AS uptime_ns,
    r.run_id = h.run_id AS is_latest,
    r.run_id = h.run_id AND NOT r.has_lost_facts AND NOT rules.is_silent(sent_at - unconfirmed) AS is_alive,
    r.run_id = h.run_id AND NOT rules.is_silent(sent_at) AS is_heard,
    r.read_at AS heard_at, r.uptime_ns AS heard_ns, r.missing_seq, r.is_prompt,
    r.received_at - coalesce(r.host_read_at, r.read_at) AS lag, r.seq
FROM ledger.run r LEFT JOIN cache.host h USING (host_key)
CROSS JOIN LATERAL (
    SELECT CASE WHEN r.is_prompt THEN r.received_at ELSE least(r.read_at, r.received_at) END AS sent_at,
        CASE WHEN r.missing_seq = 0 THEN interval '0'
            ELSE (r.uptime_ns - r.whole_until_ns) / 1000 * interval '1 microsecond' END AS unconfirmed
) heartbeat;

-- A watcher's run. Its first heartbeat comes before its first poll.
CREATE OR REPLACE VIEW rules.watch AS
SELECT run_id, cluster, polled_at, NOT rules.is_stale_poll(least(coalesce(polled_at, read_at), received_at)) AS is_live
FROM ledger.watch;

CREATE OR REPLACE VIEW rules.process AS
SELECT p.process_key, c.job_key, p.host_key, h.cluster, h.host, p.boot_id, nullif(p.pid, 0) AS pid, p.start_ticks,
    p.parent_pid, p.command, p.uid, coalesce(p.user_name, p.uid::text) AS user_name,
    p.scheduler, p.job_id, p.attempt, p.job_name, p.account, p.partition, p.step, p.container, c.rank,
    c.started_at, c.ended_at, seen.last_seen_at,
    CASE WHEN p.ended_ns IS NOT NULL THEN 'ended'
        WHEN CASE WHEN p.seq > run.missing_seq THEN run.is_heard ELSE run.is_alive END THEN 'running'
        ELSE 'unknown'
    END AS state,
    coalesce(c.runtime_env, p.env) AS env, c.runtime_env IS NOT NULL AS env_observed, p.env_cut,
    p.cpus, rules.release_of(p.rocm_release) AS rocm_release,
    p.topology_key, p.opened_kfd, p.granted, p.accessible, p.used,
    p.boot_id = p.run_id AS from_trace,
    -- For the rollups, it holds its GPUs until its end is seen or another run begins.
    CASE WHEN c.ended_at IS NULL AND run.is_latest THEN 'infinity' ELSE seen.last_seen_at END AS holds_until,
    c.group_key, c.stands_for, c.group_last_started_at, c.group_ended_at, c.group_lowest_pid,
    p.claimed_by, p.role, p.pod_gpus, p.task, p.asked_for_probe
FROM ledger.process p
JOIN cache.process c USING (process_key)
JOIN ledger.host h USING (host_key)
LEFT JOIN rules.run run ON run.host_key = p.host_key AND run.run_id = p.run_id
CROSS JOIN LATERAL (
    -- A process that was not seen to end is known to have lived until its run's last heartbeat, unless its end
    -- may be among the facts that are missing.
    SELECT coalesce(c.ended_at, greatest(c.started_at, rules.wall_time(
        greatest(p.uptime_ns, CASE WHEN p.seq > run.missing_seq THEN run.heard_ns ELSE run.uptime_ns END),
        p.uptime_ns, p.read_at))) AS last_seen_at
) seen;

-- One row for each group of ended processes that differ only in pid, times and step number, and for each other
-- process. The key and the step are those of the member that started first, and the pid is the lowest.
CREATE OR REPLACE VIEW rules.process_group AS
SELECT process_key, group_key, stands_for AS process_count, job_key, host_key, cluster, host,
    coalesce(group_lowest_pid, pid) AS pid, user_name, scheduler, job_id, attempt, job_name, account, partition,
    step, rank, started_at,
    coalesce(group_last_started_at, started_at) AS last_started_at,
    coalesce(group_ended_at, ended_at) AS ended_at,
    coalesce(group_ended_at, last_seen_at) AS last_seen_at,
    coalesce(group_ended_at, holds_until) AS holds_until,
    state, state <> 'ended' AS is_open,
    env, env_observed, cpus, topology_key, opened_kfd, granted, accessible, used, from_trace,
    uid, command, claimed_by, role, pod_gpus, task
FROM rules.process
WHERE stands_for > 0;

-- The members of such a group. There may be thousands, so a rule asks only once the group has given it cause.
CREATE OR REPLACE FUNCTION rules.members(first_key uuid, of_group uuid) RETURNS SETOF rules.process
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT * FROM rules.process WHERE process_key = first_key
    UNION ALL
    SELECT * FROM rules.process WHERE group_key = of_group AND stands_for = 0
    OFFSET 0 -- so that each group is looked up in the index
$$;

CREATE OR REPLACE VIEW rules.job AS
SELECT j.job_key, j.cluster, j.scheduler, j.job_id, j.attempt, j.array_id, j.job_name, j.user_name, j.account,
    j.partition, j.submitted_at, j.started_at,
    CASE WHEN NOT j.is_open THEN j.last_seen_at END AS ended_at,
    CASE WHEN NOT j.is_open THEN j.last_seen_at
        ELSE greatest(j.last_seen_at, (SELECT max(last_seen_at) FROM rules.process_group WHERE job_key = j.job_key), (
            SELECT polled_at FROM cache.booking JOIN rules.watch USING (run_id)
            WHERE job_key = j.job_key AND cluster = j.cluster AND NOT is_waiting))
    END AS last_seen_at,
    CASE WHEN NOT j.is_open THEN 'ended'
        WHEN (SELECT bool_or(state = 'running') FROM rules.process_group WHERE job_key = j.job_key) THEN 'running'
        ELSE coalesce((
            SELECT CASE WHEN is_waiting THEN 'pending' ELSE 'running' END
            FROM cache.booking JOIN rules.watch USING (run_id)
            WHERE job_key = j.job_key AND cluster = j.cluster AND is_live), 'unknown')
    END AS state,
    j.scheduler_state, j.exit_code, j.booked_gpus, j.process_count, j.rank_count, j.processes_dropped
FROM cache.job j;

-- The chain for one process and GPU. Observation overrules inference: the probe's device list
-- replaces it, and use of a GPU that should be hidden shows that the program set its own variables.
CREATE OR REPLACE VIEW rules.chain AS
SELECT c.process_key, c.job_key, p.host_key, h.cluster, h.host, nullif(p.pid, 0) AS pid, p.job_id, p.step, c.rank,
    p.topology_key, g.node_id,
    g.node_id = ANY (share.granted) AS granted,
    v.accessible,
    CASE WHEN NOT c.hsa_overruled THEN v.rocr_index END AS rocr_index,
    CASE WHEN NOT c.hsa_overruled THEN v.hsa_index END AS hsa_index,
    CASE WHEN c.hip_seen IS NOT NULL THEN array_position(c.hip_seen, g.node_id) - 1
        WHEN NOT c.hip_overruled THEN v.hip_index
    END AS hip_index,
    CASE WHEN c.opencl_seen IS NOT NULL THEN array_position(c.opencl_seen, g.node_id) - 1
        WHEN NOT c.hsa_overruled THEN v.opencl_index
    END AS opencl_index,
    g.node_id = ANY (p.used) AS used,
    CASE hidden.source WHEN 'inference' THEN v.hidden_by WHEN 'probe' THEN 'the HIP runtime did not list it' END
        AS hidden_by,
    CASE WHEN g.node_id = ANY (c.opencl_seen) THEN NULL
        WHEN v.opencl_hidden_by IS NOT NULL AND (NOT v.accessible OR NOT c.hsa_overruled) THEN v.opencl_hidden_by
        WHEN NOT -1 = ANY (c.opencl_seen) THEN 'the OpenCL runtime did not list it'
    END AS opencl_hidden_by,
    v.isa, v.sdk_hsa, v.sdk_hip,
    CASE WHEN c.hip_seen IS NOT NULL THEN 'observed' WHEN c.hip_overruled THEN 'overruled' ELSE 'inferred' END AS basis,
    CASE WHEN NOT c.hip_overruled THEN v.cuda_index END AS cuda_index,
    CASE WHEN NOT c.hip_overruled THEN v.cut_short END AS cut_short,
    -- A job's shells and launchers speak for it only on a host where nothing opened the driver.
    p.opened_kfd OR c.hip_seen IS NOT NULL OR NOT share.opened_kfd AS speaks_for_job,
    g.processor, g.pci_address, g.cu_count, p.rocm_release, c.stands_for,
    CASE hidden.source WHEN 'inference' THEN v.hidden_code WHEN 'probe' THEN 'not_listed' END AS hidden_code,
    CASE WHEN NOT c.hip_overruled THEN v.cut_code END AS cut_code
FROM cache.process c
JOIN ledger.process p USING (process_key)
JOIN ledger.host h USING (host_key)
JOIN cache.gpu g USING (topology_key)
LEFT JOIN cache.job_host share ON share.job_key = c.job_key AND share.host_key = p.host_key
LEFT JOIN LATERAL (
    SELECT * FROM cache.visibility WHERE derivation_key = c.derivation_key AND node_id = g.node_id
    OFFSET 0 -- so that it is looked up row by row: for a wide job, Postgres would read the whole fleet's
) v ON true
CROSS JOIN LATERAL (
    -- Who says that HIP does not list the GPU. The probe writes -1 for a device that it could not name.
    SELECT CASE WHEN g.node_id = ANY (c.hip_seen) THEN NULL
        WHEN v.hidden_by IS NOT NULL
            AND (NOT v.accessible OR NOT c.hip_overruled OR v.hsa_index IS NULL AND NOT c.hsa_overruled)
            THEN 'inference'
        WHEN NOT -1 = ANY (c.hip_seen) THEN 'probe'
    END AS source
) hidden;

-- One row: the time of the oldest item that waits for a stage of the refresh; NULL if none does.
CREATE OR REPLACE VIEW rules.queues AS
SELECT least(
    (SELECT min(since) FROM cache.mark),
    (SELECT min(since) FROM cache.stale_job),
    (SELECT min(since) FROM cache.stale_host)) AS oldest_at;
