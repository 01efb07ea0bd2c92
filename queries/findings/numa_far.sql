-- Is a process pinned to CPUs that are far from every GPU it uses?
WITH fed AS (
    SELECT p.job_key, p.process_key, p.host, p.rank, p.pid, p.cpus, g.node_id, numa.node, numa.cpus AS near_cpus
    FROM process p
    JOIN cache.gpu g ON g.topology_key = p.topology_key AND g.node_id = ANY (p.used)
    JOIN ledger.topology t ON t.topology_key = p.topology_key
    LEFT JOIN LATERAL unnest(t.numa_nodes) numa ON numa.node = g.numa_node
), compared AS MATERIALIZED ( -- so that each pair of lists is read once
    SELECT cpus, near_cpus, rules.number_set(near_cpus) && rules.number_set(cpus) AS is_near
    FROM (SELECT DISTINCT cpus, near_cpus FROM fed) pairs
), far AS (
    SELECT job_key, process_key, host, rank, pid, cpus, array_agg(node_id) AS nodes,
        min(node) AS numa_node, (array_agg(near_cpus ORDER BY node))[1] AS near_cpus
    FROM fed
    WHERE EXISTS (SELECT FROM compared WHERE NOT is_near)
    GROUP BY job_key, process_key, host, rank, pid, cpus
    HAVING bool_and(((cpus, near_cpus) IN (SELECT cpus, near_cpus FROM compared WHERE NOT is_near)) IS TRUE)
)
SELECT job_key, 'advice', 'observed',
    format('%s ran far from the GPU. %s', rules.who(array_agg(rank), array_agg(process_key)), (array_agg(
        format('On %s, CPUs %s fed %s, whose NUMA node %s has CPUs %s.',
            host, cpus, rules.gpus(nodes), numa_node, near_cpus)
        ORDER BY rank, host, pid))[1]),
    CASE
        WHEN scheduler = 'slurm'
            THEN 'sbatch --gres-flags=enforce-binding --gpu-bind=closest ...  # needs Cores= in gres.conf'
        WHEN scheduler = 'kubernetes'
            THEN 'topologyManagerPolicy: restricted  # in the kubelet''s configuration, beside cpuManagerPolicy: static'
        WHEN scheduler = 'container'
            THEN format('docker run --cpuset-cpus=%s ...  # and drop any other pinning',
                string_agg(DISTINCT near_cpus, ','))
        ELSE format('taskset -c %s ...  # for that process, in place of its pinning%s',
            (array_agg(near_cpus ORDER BY rank, host, pid))[1],
            CASE WHEN rules.is_scheduled(scheduler) THEN ', in a job that holds these CPUs' END)
    END
FROM far JOIN job USING (job_key)
GROUP BY job_key, scheduler
