-- The GPUs that the job was granted or used; where its grant is unknown and it used none, those that HIP listed.
WITH seen AS (
    SELECT *, bool_or(granted OR used) OVER (PARTITION BY host_key) AS has_any FROM job_visibility WHERE job_key = $1
)
SELECT v.host, v.node_id, v.hip_index, v.hidden_by, g.gres_index, g.smi_index, g.render_node, g.pci_address,
    g.uuid, g.model, g.compute_partition, v.isa, v.granted, v.touched AS used, v.used_by_ranks
FROM seen v
CROSS JOIN LATERAL (
    SELECT * FROM gpu_nodes WHERE topology_key = v.topology_key AND node_id = v.node_id
    OFFSET 0 -- by index for each GPU, and not every topology that the fleet has had
) g
WHERE v.granted OR v.used OR has_any IS NOT true AND v.hip_index IS NOT NULL
ORDER BY v.host, v.node_id
