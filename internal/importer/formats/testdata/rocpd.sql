-- A small database shaped like rocprofv3's: tables named after a run, under views that join on id and guid.
CREATE TABLE rocpd_info_node_run (id INTEGER, guid TEXT, hostname TEXT);
CREATE TABLE rocpd_info_process_run (id INTEGER, guid TEXT, nid INTEGER, pid INTEGER, command TEXT, environment JSONB);
CREATE TABLE rocpd_info_agent_run (id INTEGER, guid TEXT, type TEXT, absolute_index INTEGER, uuid INTEGER, extdata JSONB);
CREATE TABLE rocpd_info_kernel_symbol_run (id INTEGER, guid TEXT, display_name TEXT, PRIMARY KEY (id, guid));
CREATE TABLE rocpd_kernel_dispatch_run (
    id INTEGER PRIMARY KEY, guid TEXT, pid INTEGER, agent_id INTEGER, kernel_id INTEGER, queue_id INTEGER, stream_id INTEGER,
    start BIGINT, "end" BIGINT, grid_size_x INTEGER, workgroup_size_x INTEGER, extdata JSONB);

CREATE VIEW rocpd_info_node AS SELECT * FROM rocpd_info_node_run;
CREATE VIEW rocpd_info_process AS SELECT * FROM rocpd_info_process_run;
CREATE VIEW rocpd_info_agent AS SELECT * FROM rocpd_info_agent_run;
CREATE VIEW rocpd_kernel_dispatch AS SELECT * FROM rocpd_kernel_dispatch_run;
CREATE VIEW kernels AS
SELECT d.id, d.guid, d.pid, s.display_name AS name, a.absolute_index AS agent_abs_index, d.stream_id, d.queue_id, d.start, d."end",
       d.grid_size_x AS grid_x, 1 AS grid_y, 1 AS grid_z, d.workgroup_size_x AS workgroup_x, 1 AS workgroup_y, 1 AS workgroup_z
FROM rocpd_kernel_dispatch d
JOIN rocpd_info_kernel_symbol_run s ON (s.id, s.guid) = (d.kernel_id, d.guid)
JOIN rocpd_info_agent a ON (a.id, a.guid) = (d.agent_id, d.guid);

INSERT INTO rocpd_info_node_run VALUES (1, 'a', 'n1'), (1, 'b', 'n2');
INSERT INTO rocpd_info_process_run VALUES
    (40, 'a', 1, 40, 'train --token hunter2',
     '{"SLURM_JOB_ID": "812", "SLURM_PROCID": "0", "HIP_VISIBLE_DEVICES": "1", "AWS_SECRET_ACCESS_KEY": "hunter2", "SLURM_JWT": "hunter2"}'),
    (40, 'b', 1, 40, 'train', '{"SLURM_JOB_ID": "812", "SLURM_PROCID": "1"}');
INSERT INTO rocpd_info_agent_run
SELECT node, guid, 'GPU', node, 29856, json_object(
    'node_id', node, 'logical_node_id', node - 2, 'type', 2, 'name', 'gfx942', 'gfx_target_version', 90402,
    'simd_count', 1216, 'simd_per_cu', 4, 'cu_count', 304, 'vendor_id', 4098, 'device_id', 29856, 'location_id', 256 * node, 'domain', 0,
    'gpu_id', 1000 + node, 'drm_render_minor', 126 + node)
FROM (SELECT 2 AS node UNION SELECT 3), (SELECT 'a' AS guid UNION SELECT 'b');
INSERT INTO rocpd_info_kernel_symbol_run VALUES (1, 'a', 'scale(float*)'), (1, 'b', 'reduce(float*)');
INSERT INTO rocpd_kernel_dispatch_run VALUES
    (1, 'a', 40, 3, 1, 1, 0, 9007199254740993, 9007199254741000, 1024, 64, '{}'),
    (2, 'b', 40, 2, 1, 1, 5, 2000, 2500, 256, 256, '{}');
