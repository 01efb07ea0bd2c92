-- The fixes that put a job on other GPUs of its host.

-- The nodes of a host's largest hive. Of equal hives it is the one with most of the held nodes, which come first.
CREATE OR REPLACE FUNCTION rules.largest_hive(topology uuid, held integer[]) RETURNS integer[]
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT array_agg(node_id ORDER BY node_id = ANY (held) DESC, node_id)
    FROM cache.gpu
    WHERE topology_key = topology AND hive_id IS NOT NULL
    GROUP BY hive_id
    ORDER BY count(*) DESC, count(*) FILTER (WHERE node_id = ANY (held)) DESC, min(node_id) LIMIT 1
$$;

-- Moves work that no scheduler places onto the wanted GPUs.
CREATE OR REPLACE FUNCTION rules.fix_to_move(
    scheduler text, topology uuid, accessible integer[], wanted integer[], remark text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce(
        rules.select_gpus(accessible, wanted) || '  # ' || remark,
        CASE WHEN scheduler = 'container' THEN 'docker run --device=/dev/kfd '
            || string_agg('--device=/dev/dri/renderD' || render_minor, ' ' ORDER BY node_id)
            || ' ...  # ' || remark END,
        format('Run it on %s: %s.', rules.gpus(wanted), remark))
    FROM cache.gpu
    WHERE topology_key = topology AND node_id = ANY (wanted)
$$;

-- Prints a host's lines for gres.conf with Links, by which Slurm keeps a job's GPUs together. AutoDetect=rsmi finds
-- no links, so it is turned off. Each list has -1 for the GPU itself, and follows the order of the lines.
CREATE OR REPLACE FUNCTION rules.fix_with_links(host text, topology uuid) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    WITH offered AS (
        SELECT render_minor, hive_id
        FROM (SELECT *, count(gres_index) OVER () AS numbered FROM cache.gpu WHERE topology_key = topology) gpu
        WHERE gres_index IS NOT NULL OR numbered = 0
    )
    SELECT format('printf ''NodeName=%s AutoDetect=off Name=gpu File=/dev/dri/renderD%%s Links=%%s\n'' %s',
            rules.shell_word(host), string_agg(render_minor || ' ' || links, ' ' ORDER BY render_minor))
        || '  # prints the host''s lines for gres.conf; add its Type, Cores and Flags'
    FROM offered this, LATERAL (
        SELECT string_agg(
            CASE WHEN render_minor = this.render_minor THEN '-1' WHEN hive_id = this.hive_id THEN '1' ELSE '0' END,
            ',' ORDER BY render_minor) AS links
        FROM offered
    ) peers
$$;
