CREATE OR REPLACE VIEW kernel_daily AS
SELECT day, cluster, kernel_key, nullif(engine_id, 0) AS engine_id, jobs, calls, total_ns
FROM cache.kernel_day
WHERE jobs > 0;

CREATE OR REPLACE VIEW job_kernel_sums AS
SELECT job_key, day, cluster, kernel_key, nullif(engine_id, 0) AS engine_id, calls, total_ns
FROM cache.job_kernels, unnest(sums);

CREATE OR REPLACE VIEW kernels AS SELECT kernel_key, demangled AS kernel, name AS symbol FROM ledger.kernel;

CREATE OR REPLACE VIEW gpu_pace AS
SELECT job_key, host_key, topology_key, node_id, rank, kernels, timed::bigint, ratio, started_at FROM cache.pace;

-- The card with the most memory stands for all of its model.
CREATE OR REPLACE VIEW gpu_models AS
SELECT model, processor, cu_count, vram_bytes, isa,
    ARRAY(SELECT n FROM generate_series(2, least(dies, 8)::integer) n WHERE dies % n = 0) AS divides_into
FROM (SELECT DISTINCT model AS name FROM cache.card) known
CROSS JOIN LATERAL (
    SELECT * FROM cache.card WHERE model = name ORDER BY vram_bytes DESC NULLS LAST, topology_key, pci_address LIMIT 1
) card
CROSS JOIN LATERAL (
    SELECT sum(num_xcc) AS dies, min(rules.isa(name, capability, false, '{}')) AS isa
    FROM ledger.agent WHERE topology_key = card.topology_key AND node_id = ANY (node_ids)
) agent;

-- Each build that any job had. They are few, so this skips through the index from one to the next.
CREATE OR REPLACE VIEW rules.build AS
WITH RECURSIVE program AS NOT MATERIALIZED (
    SELECT hash_array_extended(targets, is_kpack::integer) AS hash, targets, is_kpack FROM cache.job_program
), build AS (
    (SELECT * FROM program ORDER BY hash LIMIT 1)
    UNION ALL
    SELECT next.* FROM build, LATERAL (SELECT * FROM program WHERE hash > build.hash ORDER BY hash LIMIT 1) next
)
SELECT targets, is_kpack FROM build;

CREATE OR REPLACE VIEW job_programs AS
SELECT job_key, path, targets, loads_on
FROM cache.job_program LEFT JOIN (
    -- These are materialized, so that rules.code_target runs once for each build and ISA, and not for each job.
    WITH gpu AS MATERIALIZED (
        SELECT DISTINCT processor, isa FROM gpu_models
    ), judged AS MATERIALIZED (
        SELECT targets, is_kpack, ARRAY(
            SELECT DISTINCT processor FROM gpu, rules.code_target(isa, targets, is_kpack, NULL, false)
            WHERE match <> 'none' ORDER BY processor) AS loads_on
        FROM rules.build
    )
    SELECT * FROM judged
) build USING (targets, is_kpack);

-- A job fits where its peak VRAM leaves a tenth to spare, and it is no busier than the partition for 95% of its time.
CREATE OR REPLACE VIEW job_partition_fit AS
WITH model AS MATERIALIZED ( -- worked out once, and not for each job
    SELECT model, vram_bytes::float8, divides_into FROM gpu_models WHERE divides_into <> '{}' AND vram_bytes IS NOT NULL
), divided AS (
    SELECT topology_key, array_agg(node) AS nodes
    FROM cache.card, unnest(node_ids) node
    WHERE cardinality(node_ids) > 1
    GROUP BY topology_key
), on_partitions AS MATERIALIZED ( -- likewise
    SELECT job_key FROM divided JOIN cache.job_host USING (topology_key) WHERE used && nodes
)
SELECT job_id, job_key, cluster, account, user_name, job_name, model, last_hour, touched_hours,
    peak_vram_bytes, busy_p95_percent, fits AS partitions, touched_hours * (1 - 1 / fits::float8) AS freed_hours,
    started_at
FROM job_usage u JOIN model USING (model),
    -- How many such jobs a card has room for, and the finest division into no more parts than that.
    LATERAL (SELECT least(100 / busy_p95_percent, 0.9 * vram_bytes / greatest(peak_vram_bytes, 1)) AS times) room,
    LATERAL (SELECT divides_into[width_bucket(times, divides_into::float8[])] AS fits) best
WHERE busy_p95_percent <= 50 AND peak_vram_bytes IS NOT NULL AND fits IS NOT NULL
  -- Half of its time must have been sampled, counting the time that no collector saw.
  AND sampled_hours >= (touched_hours + no_data_hours - unknown_grant_hours) / 2 AND touched_hours > 0
  AND sampled_hours >= scheduler_hours / 2
  AND NOT EXISTS (SELECT FROM on_partitions WHERE job_key = u.job_key);

DO $do$
DECLARE
    meanings constant text := $$
        day: The last day on which the jobs ran, in UTC. For a trace with no date, the day of its import.
        kernel_key: Joins kernel_daily and kernels.
        symbol: The kernel's name as the runtime or the trace has it.
        engine_id: The hipDNN engine that launched it. Joins engine_catalogue.
        jobs: How many jobs launched it.
        calls: Launches.
        total_ns: GPU time, scaled up from the timed sample. A kernel that a job never timed adds none.
        kernels: How many kernels the comparison rests on.
        timed: How many timed launches it rests on.
        ratio: Its time for them, over that of the job's median GPU of the same kind.
        started_at: When the job started.
        processor, cu_count, vram_bytes: As in gpus, for a whole card.
        isa: Its target id, with XNACK off.
        divides_into: The numbers of equal partitions that its dies allow.
        path: The executable, or PyTorch's library.
        targets: What some of its translation units were built for.
        loads_on: The processors of gpu_models that can load them, by the newest rules and with XNACK off.
        job_name, last_hour, touched_hours, peak_vram_bytes, busy_p95_percent: As in job_usage.
        partitions: The finest division of the card in which it fits one partition for each card that it used.
        freed_hours: The card-hours that this would have left to others.
    $$;
BEGIN
    CALL rules.describe('kernel_daily',
        'Kernel totals over all jobs. Those of a running job can lack the last third.', meanings);
    CALL rules.describe('job_kernel_sums',
        'Each job''s part of kernel_daily. It is quicker to read than job_kernels. Filter it by job.', meanings);
    CALL rules.describe('kernels', 'The name of each kernel that was ever reported.', meanings);
    CALL rules.describe('gpu_pace',
        'How each GPU of a job kept up with the others, where enough launches were timed. Joins gpu_nodes.', meanings);
    CALL rules.describe('gpu_models', 'Each model of card that was ever reported.', meanings);
    CALL rules.describe('job_programs',
        'What each job''s own GPU code was built for, where a collector could read it.', meanings);
    CALL rules.describe('job_partition_fit',
        'The jobs on whole cards that would fit a partition: '
        'peak VRAM within 90% of its memory, and p95 busy within its share.', meanings);
END $do$;
