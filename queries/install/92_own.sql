-- What the role gpuledger_user may read. The schema own has a twin of each public view that tells of people, with the
-- same name and columns. A view that is named nowhere in this file is closed to users.
CREATE SCHEMA IF NOT EXISTS own;

CREATE OR REPLACE VIEW own.site_coordinators WITH (security_barrier) AS
SELECT * FROM (
    SELECT * FROM public.site_coordinators WHERE user_name = rules.viewer()
    OFFSET 0 -- so that no condition of a user's meets another's row; likewise below
) own_rows;

-- The one test of whose a row is. The row is called r. As a subquery, the viewer is worked out once for all rows.
SELECT set_config('gpuledger.is_own', $$
    (r.user_name = (SELECT rules.viewer())
        OR (r.cluster, r.account) IN (SELECT cluster, account FROM own.site_coordinators))
$$, true);

DO $do$
DECLARE
    is_own constant text := current_setting('gpuledger.is_own');
    of_jobs constant name[] := $${
        device_properties, finding_history, gpu_events, gpu_pace, job_cards, job_cards_hourly, job_code_targets,
        job_disagreements, job_engines, job_errors, job_findings, job_gaps, job_kernel_sums, job_kernels,
        job_load, job_memory, job_partition_fit, job_programs, job_requests, job_stalls, job_timeline, job_usage,
        job_usage_daily, job_usage_hourly, job_verdicts, job_visibility, job_waits, jobs, kernel_launches,
        open_findings, probe_sessions, process_cu_masks, process_kernels, process_samples, process_visibility,
        processes, stalls_daily, stream_cu_masks, workload_pods}$$;
    of_hosts constant name[] := '{gpu_occupancy, host_findings}';
    -- A condition on one of these finds its jobs in an index.
    indexed constant name[] := '{job_key, job_id, array_id}';

    discreet constant jsonb := jsonb_build_object(
        'evidence', 'coalesce(rules.evidence_for_users(v.code), v.evidence)',
        'fix', $$CASE WHEN rules.evidence_for_users(v.code) IS NULL THEN v.fix
            ELSE 'Tell the site''s operators, who can see whose it was.' END$$);
    -- The columns that may tell of others, and what users get in their place.
    masks constant jsonb := jsonb_build_object(
        'job_findings', discreet, 'host_findings', discreet, 'open_findings', discreet,
        'gpu_occupancy', '{"host_reason": "NULL::text"}'::jsonb,
        'job_gaps', jsonb_build_object('cause', $$CASE WHEN v.kind IN ('blind', 'source_failed')
            THEN 'the collector could not read one of its sources' ELSE v.cause END$$));
    view name;
    columns text;
BEGIN
    EXECUTE format('CREATE OR REPLACE VIEW rules.own_job AS SELECT %s FROM public.jobs r WHERE %s',
        array_to_string(indexed, ', '), is_own);

    FOREACH view IN ARRAY of_jobs || of_hosts LOOP
        SELECT string_agg(format('%s AS %I', coalesce(masks -> view ->> attname,
            format('%s.%I', CASE WHEN attname = ANY (indexed) THEN 'o' ELSE 'v' END, attname)), attname),
            ', ' ORDER BY attnum)
        INTO columns
        FROM pg_attribute WHERE attrelid = format('public.%I', view)::regclass;

        -- The user's jobs are found first, and only their rows are ever worked out.
        EXECUTE format('CREATE OR REPLACE VIEW own.%I WITH (security_barrier) AS SELECT %s FROM ', view, columns)
            || format(CASE WHEN view = ANY (of_hosts) THEN 'public.%I v'
                ELSE 'rules.own_job o, LATERAL (SELECT * FROM public.%I WHERE job_key = o.job_key OFFSET 0) v' END,
                    view);
    END LOOP;

    EXECUTE format('CREATE OR REPLACE VIEW own.usage_daily WITH (security_barrier) AS '
        'SELECT * FROM (SELECT * FROM public.usage_daily r WHERE %s OFFSET 0) own_rows', is_own);
    FOREACH view IN ARRAY '{usage_between, usage_by_partition}'::name[] LOOP
        EXECUTE format('CREATE OR REPLACE FUNCTION own.%I(since timestamptz, until timestamptz) RETURNS %s '
            'LANGUAGE sql STABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS %L',
            view, pg_get_function_result(format('public.%I', view)::regproc),
            format('SELECT * FROM public.%I(since, until) r WHERE %s', view, is_own));
    END LOOP;
END $do$;

-- This one is also looked up by host. It holds no text of a user's, so its conditions may come first.
CREATE OR REPLACE VIEW own.job_hosts WITH (security_barrier) AS
SELECT * FROM public.job_hosts h WHERE EXISTS (SELECT FROM rules.own_job WHERE job_key = h.job_key);

CREATE OR REPLACE VIEW own.kernel_daily WITH (security_barrier) AS
SELECT day, cluster, kernel_key, engine_id, count(*)::integer AS jobs, sum(calls) AS calls, sum(total_ns) AS total_ns
FROM own.job_kernel_sums
GROUP BY day, cluster, kernel_key, engine_id;

CREATE OR REPLACE VIEW own.kernels WITH (security_barrier) AS
SELECT v.* FROM (SELECT DISTINCT kernel_key FROM own.job_kernel_sums) o,
    LATERAL (SELECT * FROM public.kernels WHERE kernel_key = o.kernel_key OFFSET 0) v;

CREATE OR REPLACE VIEW own.graph_kernels WITH (security_barrier) AS
SELECT * FROM (SELECT * FROM public.graph_kernels WHERE graph IN (SELECT symbol FROM own.kernels) OFFSET 0) own_rows;

DO $$
BEGIN
    IF to_regrole('gpuledger_user') IS NULL THEN
        RETURN;
    END IF;
    GRANT USAGE ON SCHEMA own TO gpuledger_user;
    GRANT SELECT ON ALL TABLES IN SCHEMA own TO gpuledger_user;
    -- These tell only of hardware, prices and the pipeline.
    GRANT SELECT ON agent_caches, agent_history, agent_links, agent_mem_banks, agents, capacity_hourly,
        engine_catalogue, fleet_gpus, fleet_history, gpu_changes, gpu_errors, gpu_history, gpu_links, gpu_models,
        gpu_nodes, gpu_samples, gpu_traffic, gpus, host_gaps, hosts, hub_members, node_samples, pipeline_health, prices,
        refresh_backlog, site_engines, site_prices
    TO gpuledger_user;
END $$;
