-- The launches of a rocpd database, in the order stored: sorting would cost memory or scratch space.
SELECT guid, pid, coalesce(name, ''), agent_abs_index, coalesce(stream_id, queue_id, 0),
       max(coalesce(start, 0), 0), max(coalesce("end", 0), 0),
       coalesce(grid_x, 0), coalesce(grid_y, 0), coalesce(grid_z, 0),
       coalesce(workgroup_x, 0), coalesce(workgroup_y, 0), coalesce(workgroup_z, 0)
FROM kernels
