-- Package migrations has taken the turn. Readers wait from the first view until the last
-- script has run, so no script may take a time that grows with the data.

-- Functions may be written in any order, and may name views that come later.
SET LOCAL check_function_bodies = off;

-- Comments a view and its columns, given one "column, column: meaning" a line. After a backslash it goes on in
-- the next. A column that is not named gets its comment from the glossary.
CREATE OR REPLACE PROCEDURE rules.describe(relation regclass, purpose text, meanings text DEFAULT '')
LANGUAGE plpgsql AS $body$
DECLARE
    glossary constant text := $$
        cluster: The cluster's name, as its collectors were told it.
        host: The host's name.
        host_key: Joins hosts: one value for each cluster and host.
        topology_key: Joins agent_history and gpu_nodes: one value for each distinct hardware state of a host.
        node_id: The KFD node number: a whole GPU, or one partition of it.
        pci_address: The PCI address of the card. Partitions share their card's.
        model: The card's model, by its PCI device id or else its product name.
        job_id: The scheduler's id. Outside a scheduler: the container's id, or USER@HOST.
        job_key: Joins jobs. Unlike job_id, it tells requeues, clusters and reused ids apart.
        pid: The process id on the host.
        process_key: Joins processes. Unlike pid, it is never reused.
        rank: RANK where a launcher set it, else MPI's rank, else the scheduler's.
        step: Slurm's step: a number, batch, extern or interactive.
        user_name: The user's name, or the uid where the host has no name for it.
        account: Slurm's account, or the pod's namespace.
        kernel: The kernel's demangled name.
    $$;
    unwrapped constant text := regexp_replace(meanings, '\\\n *', '', 'g');
    entry record;
BEGIN
    -- This tells 97_hub.sql which views are ours, and not the site's.
    PERFORM set_config(
        'gpuledger.described', concat(current_setting('gpuledger.described', true), ' ', relation::oid), true);

    EXECUTE format('COMMENT ON VIEW %s IS %L', relation, purpose);
    FOR entry IN
        SELECT DISTINCT ON (attname) attname, line[2] AS meaning
        FROM regexp_matches(unwrapped || E'\n' || glossary, '^ *([a-z0-9_, ]+): (.+)$', 'gn')
             WITH ORDINALITY AS lines (line, position)
        JOIN pg_attribute ON attrelid = relation AND attname = ANY (string_to_array(line[1], ', '))
        ORDER BY attname, position
    LOOP
        EXECUTE format('COMMENT ON COLUMN %s.%I IS %L', relation, entry.attname, entry.meaning);
    END LOOP;
END $body$;
