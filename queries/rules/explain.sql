-- What would a job see on a host? It runs as the owner, because the rules read the private tables.
CREATE OR REPLACE FUNCTION public.explain_visibility(
    on_host text, env jsonb DEFAULT '{}', gres_indexes text DEFAULT NULL, confined boolean DEFAULT true,
    rocm_release text DEFAULT NULL, in_cluster text DEFAULT NULL)
RETURNS TABLE (node_id integer, gres_index integer, pci_address text, granted boolean, accessible boolean,
    hsa_index integer, hip_index integer, opencl_index integer, isa text, hidden_by text, opencl_hidden_by text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
#variable_conflict use_column
DECLARE
    topologies uuid[];
    clusters text;
    nearest text;
    every integer[];
    given integer[];
    on_members text;
BEGIN
    SELECT array_agg(topology_key), string_agg(cluster, ', ' ORDER BY cluster) INTO topologies, clusters
    FROM public.hosts
    WHERE host = coalesce(on_host, host) AND cluster = coalesce(in_cluster, cluster) AND topology_key IS NOT NULL;
    IF topologies IS NULL OR on_host IS NULL AND cardinality(topologies) > 1 THEN
        SELECT string_agg(host, ', ') INTO nearest
        FROM (SELECT host FROM public.hosts ORDER BY strpos(lower(host), lower(on_host)) = 0, host LIMIT 8) known;
        RAISE '%', coalesce('no topology is known for host ' || rules.quoted(on_host), 'name a host')
            USING HINT = coalesce('Some hosts: ' || nearest, 'No host has reported yet.');
    ELSIF cardinality(topologies) > 1 THEN
        RAISE 'host % is in several clusters', rules.quoted(on_host) USING HINT = 'Name one of: ' || clusters;
    END IF;

    on_members := rules.on_members('public.explain_visibility', format(
        'SELECT e.* FROM public.hosts, public.explain_visibility(host, %L, %L, %L, %L, cluster) e '
            || 'WHERE topology_key = %L',
        env, gres_indexes, confined, rocm_release, topologies[1]));
    IF on_members IS NOT NULL THEN
        RETURN QUERY EXECUTE on_members;
        RETURN;
    END IF;

    IF rocm_release !~ '^[0-9]{1,3}(\.[0-9]{1,3}){1,2}$' THEN
        RAISE '% is not a ROCm release', rules.quoted(rocm_release) USING HINT = 'Write one as 6.3 or 6.3.3.';
    END IF;

    every := ARRAY(SELECT node_id FROM cache.gpu WHERE topology_key = topologies[1]);
    given := CASE WHEN gres_indexes IS NULL THEN every
        ELSE rules.gres_nodes(topologies[1], rules.number_set(replace(gres_indexes, ' ', ''))) END;
    IF given IS NULL THEN
        RAISE '% is not a list of the host''s GPUs', rules.quoted(gres_indexes)
            USING HINT = 'Its GRES indexes are ' || (
                SELECT public.number_list(array_agg(gres_index)) FROM cache.gpu WHERE topology_key = topologies[1]);
    END IF;

    RETURN QUERY
    SELECT node_id, g.gres_index, g.pci_address, node_id = ANY (given), v.accessible,
        v.hsa_index, v.hip_index, v.opencl_index, v.isa, v.hidden_by, v.opencl_hidden_by
    FROM rules.visibility(topologies[1], CASE WHEN confined THEN given ELSE every END, env, rocm_release) v
    JOIN cache.gpu g USING (node_id)
    WHERE g.topology_key = topologies[1]
    ORDER BY node_id;
END $$;
COMMENT ON FUNCTION public.explain_visibility IS
    'What HSA, HIP and OpenCL would see on a host (NULL if there is only one), '
    'given variables and a grant such as ''2,3'' (NULL for every GPU). '
    'The columns are those of process_visibility.';
