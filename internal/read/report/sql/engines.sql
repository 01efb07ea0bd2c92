SELECT engine, number_list(array_agg(predicted_place)) AS predicted_places,
    sum(executions) AS executions, sum(gpu_ns) AS gpu_ns,
    count(DISTINCT (host, node_id)) FILTER (WHERE executions > 0) AS ran_on_gpus
FROM job_engines WHERE job_key = $1
GROUP BY engine
ORDER BY sum(gpu_ns) DESC NULLS LAST, sum(executions) DESC NULLS LAST, min(predicted_place), engine
