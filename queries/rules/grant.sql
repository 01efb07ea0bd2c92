-- Whether a job's kind of scheduler hands out GPUs at all.
CREATE OR REPLACE FUNCTION rules.is_scheduled(scheduler text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT scheduler NOT IN ('user', 'container', 'import')
$$;

-- Whether a topology's agents have all arrived, and some are GPUs.
CREATE OR REPLACE FUNCTION rules.has_gpus(topology uuid) RETURNS boolean
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
BEGIN
    RETURN EXISTS (SELECT FROM cache.gpu WHERE topology_key = topology);
END $$;

-- The KFD nodes behind a set of Slurm GRES indexes; NULL unless every index names one.
CREATE OR REPLACE FUNCTION rules.gres_nodes(topology uuid, indexes int4multirange) RETURNS integer[]
LANGUAGE sql STABLE STRICT AS $$
    SELECT array_agg(node_id ORDER BY node_id)
    FROM cache.gpu
    WHERE topology_key = topology AND gres_index <@ indexes
    HAVING range_agg(int4range(gres_index, gres_index, '[]')) = indexes
$$;

-- The same for Slurm inside a pod, which has only the pod's GPUs and counts them from 0.
CREATE OR REPLACE FUNCTION rules.gres_nodes(topology uuid, indexes int4multirange, pod_gpus integer[])
RETURNS integer[]
LANGUAGE sql STABLE STRICT AS $$
    SELECT array_agg(node_id ORDER BY node_id)
    FROM (
        SELECT node_id, (row_number() OVER (ORDER BY gres_index))::integer - 1 AS index
        FROM cache.gpu
        WHERE topology_key = topology AND node_id = ANY (pod_gpus) AND gres_index IS NOT NULL
    ) in_pod
    WHERE index <@ indexes
    HAVING range_agg(int4range(index, index, '[]')) = indexes
$$;

-- The union of sets of nodes, sorted; NULL if every one of them is.
CREATE OR REPLACE FUNCTION rules.union_with(these integer[], those integer[]) RETURNS integer[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    RETURN CASE WHEN these @> those THEN these ELSE these || those END;
END $$;
CREATE OR REPLACE FUNCTION rules.as_set(nodes integer[]) RETURNS integer[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
BEGIN
    IF cardinality(nodes) < 2 THEN
        RETURN nodes;
    END IF;
    RETURN ARRAY(SELECT DISTINCT unnest(nodes) AS node ORDER BY node);
END $$;
CREATE OR REPLACE AGGREGATE rules.union_of(integer[])
    (sfunc = rules.union_with, stype = integer[], finalfunc = rules.as_set);
