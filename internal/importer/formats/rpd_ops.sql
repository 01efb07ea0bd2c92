-- The work of the GPUs in an .rpd file. A kernel of a graph or a copy has no launch call of its own, or none at all.
SELECT type.string, coalesce(nullif(description.string, ''), launched.string, ''),
    coalesce(api.pid, (SELECT CASE WHEN min(pid) = max(pid) THEN min(pid) END FROM rocpd_api), 0),
    coalesce(call.string, ''), op.gpuId, op.queueId, max(coalesce(op.start, 0), 0), max(coalesce(op."end", 0), 0),
    coalesce(gridX, 0), coalesce(gridY, 0), coalesce(gridZ, 0),
    coalesce(workgroupX, 0), coalesce(workgroupY, 0), coalesce(workgroupZ, 0)
FROM rocpd_op op
LEFT JOIN rocpd_string type ON type.id = op.opType_id
LEFT JOIN rocpd_string description ON description.id = op.description_id
LEFT JOIN (SELECT op_id, min(api_id) AS api_id FROM rocpd_api_ops GROUP BY op_id) link ON link.op_id = op.id
LEFT JOIN rocpd_api api ON api.id = link.api_id
LEFT JOIN rocpd_string call ON call.id = api.apiName_id
LEFT JOIN rocpd_kernelapi sizes ON sizes.api_ptr_id = link.api_id
LEFT JOIN rocpd_string launched ON launched.id = sizes.kernelName_id
