-- The latest workload of each kind and namespace that is called NAME, NAMESPACE/NAME or NAMESPACE/KIND/NAME.
SELECT DISTINCT ON (w.cluster, w.account, w.workload_kind)
    w.cluster, w.account AS namespace, w.workload_kind AS kind, w.workload AS name, workload_id
FROM workload_pods w JOIN job_requests USING (job_key)
WHERE w.workload = regexp_replace($1, '.*/', '')
    AND lower($1) IN (w.workload, w.account || '/' || w.workload,
        lower(concat_ws('/', w.account, w.workload_kind, w.workload)))
    AND w.cluster = coalesce(nullif($2, ''), w.cluster)
ORDER BY w.cluster, w.account, w.workload_kind, submitted_at DESC
LIMIT 10
