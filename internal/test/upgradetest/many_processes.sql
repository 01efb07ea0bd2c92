-- Adds :processes ended processes to a database of release 0.1, in jobs of eight, with their derived rows.
-- They are copies of one stored process, and the jobs start a minute apart.
CREATE TEMPORARY TABLE original AS
SELECT p.*, c.derivation_key, c.job_key, h.cluster
FROM ledger.process p
JOIN cache.process c USING (process_key)
JOIN ledger.host h USING (host_key)
WHERE p.scheduler = 'slurm' AND p.opened_kfd
ORDER BY p.process_key
LIMIT 1;

CREATE TEMPORARY TABLE new_job AS
SELECT gen_random_uuid() AS job_key, (1000000 + n)::text AS job_id, now() - n * interval '1 minute' AS started_at
FROM generate_series(1, :processes / 8) n;

CREATE TEMPORARY TABLE new_process AS
SELECT gen_random_uuid() AS process_key, rank, new_job.*
FROM new_job, generate_series(0, 7) rank;

INSERT INTO ledger.process (
    process_key, host_key, boot_id, run_id, seq, uptime_ns, read_at, pid, start_ticks, topology_key, command, uid,
    user_name, env, cpus, opened_kfd, accessible, used, ended_ns, scheduler, job_id, attempt, step, task, granted)
SELECT n.process_key, o.host_key, o.boot_id, o.run_id, o.seq, o.uptime_ns, n.started_at, o.pid + n.rank, o.start_ticks,
    o.topology_key, o.command, o.uid, o.user_name, o.env, o.cpus, o.opened_kfd, o.accessible, o.used, o.uptime_ns,
    o.scheduler, n.job_id, 0, o.step, n.rank, o.granted
FROM new_process n, original o;

INSERT INTO cache.process (process_key, job_key, rank, started_at, ended_at, derivation_key)
SELECT n.process_key, n.job_key, n.rank, n.started_at, n.started_at + interval '1 minute', o.derivation_key
FROM new_process n, original o;

INSERT INTO cache.job (
    job_key, cluster, scheduler, job_id, attempt, generation, user_name, started_at, last_seen_at, is_open,
    process_count, rank_count)
SELECT n.job_key, o.cluster, o.scheduler, n.job_id, 0, 0, o.user_name, n.started_at,
    n.started_at + interval '1 minute', false, 8, 8
FROM new_job n, original o;

INSERT INTO cache.job_host (
    job_key, host_key, topology_key, opened_kfd, granted, grant_source, used, started_at, ended_at)
SELECT n.job_key, h.host_key, h.topology_key, h.opened_kfd, h.granted, h.grant_source, h.used, n.started_at,
    n.started_at + interval '1 minute'
FROM new_job n, original o
JOIN cache.job_host h USING (job_key, host_key);

DROP TABLE original, new_job, new_process;
