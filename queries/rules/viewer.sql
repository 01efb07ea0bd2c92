-- Whose jobs the schema own shows: the login's. A reader sees all jobs anyway, so it may name anyone, as serve does.
CREATE OR REPLACE FUNCTION rules.viewer() RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce(
        CASE WHEN pg_has_role(session_user, to_regrole('gpuledger_reader'), 'MEMBER')
            THEN nullif(current_setting('gpuledger.viewer', true), '') END,
        session_user::text COLLATE "default")
$$;

-- The findings whose evidence tells of other people's work. A user reads this in its place.
CREATE OR REPLACE FUNCTION rules.evidence_for_users(code text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE code
        WHEN 'FOREIGN_PROCESS' THEN 'A process from outside the job used one of its GPUs.'
        WHEN 'DIRTY_AT_START' THEN 'Memory that was not the job''s own was held on one of its GPUs when it started.'
        WHEN 'STRANDED_VRAM' THEN 'A card holds memory that no process owns.'
        WHEN 'UNSCHEDULED_USE' THEN 'A process outside any job used a GPU.'
        WHEN 'COLLECTOR_BLIND' THEN 'The collector cannot list the processes.'
    END
$$;
