-- The kernels by which a job's GPUs are compared: its 16 costliest.
CREATE OR REPLACE FUNCTION rules.compared_kernels(job uuid) RETURNS bigint[]
LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN ARRAY(
        SELECT kernel_key
        FROM (
            SELECT kernel_key, total_ns FROM cache.job_kernels, unnest(sums) WHERE job_key = job
            ORDER BY total_ns DESC, kernel_key
            OFFSET 0 -- so that only the first few names are read
        ) s
        -- A collective's time is mostly waiting, and is shortest on the slowest GPU.
        -- A graph that holds one ends at the same moment on every GPU.
        WHERE (
            SELECT bool_or(name ~* '(nccl|rccl|msccl|cross_device_reduce)') FROM ledger.kernel
            WHERE kernel_key = ANY (
                s.kernel_key || (SELECT kernel_keys FROM ledger.graph WHERE graph_key = s.kernel_key))
        ) IS NOT TRUE
        ORDER BY total_ns DESC, kernel_key LIMIT 16);
END $$;
