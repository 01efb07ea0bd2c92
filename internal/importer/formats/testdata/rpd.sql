-- The tables of an .rpd file that are read, with two processes.
CREATE TABLE rocpd_string (id integer PRIMARY KEY, string text);
CREATE TABLE rocpd_op (id integer PRIMARY KEY, gpuId, queueId, start, "end", description_id, opType_id);
CREATE TABLE rocpd_api (id integer PRIMARY KEY, pid, apiName_id);
CREATE TABLE rocpd_api_ops (id integer PRIMARY KEY, api_id, op_id);
CREATE TABLE rocpd_kernelapi (
    api_ptr_id integer PRIMARY KEY, gridX, gridY, gridZ, workgroupX, workgroupY, workgroupZ, kernelName_id);

INSERT INTO rocpd_string VALUES
    (1, ''), (2, 'KernelExecution'), (3, 'Task'), (4, 'CopyHostToDevice'), (5, 'hipLaunchKernel'),
    (6, 'hipExtModuleLaunchKernel'), (7, 'hipGraphLaunch'), (8, 'scale'), (9, 'gemm'), (10, 'replayed');
INSERT INTO rocpd_api VALUES (1, 70, 5), (2, 71, 6), (3, 71, 7);
INSERT INTO rocpd_kernelapi VALUES (1, 4, 2, 1, 64, 1, 1, 8), (2, 512, 1, 1, 256, 1, 1, 9);
INSERT INTO rocpd_op VALUES
    (1, 2, 0, 1000, 1007, 8, 2), (2, 2, 0, 2000, 2900, 1, 4), (3, 3, 1, 3000, 3005, 1, 2), (4, 3, 1, 4000, 4002, 10, 3);
INSERT INTO rocpd_api_ops (api_id, op_id) VALUES (1, 1), (1, 1), (2, 3), (3, 4);
