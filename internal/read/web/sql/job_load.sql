-- On some of a job's hosts: how its cards ran, and the memory that it held on each GPU.
-- Each step has the highest, the lowest and the mean.
WITH cards AS (
    SELECT date_bin(@step, sampled_at, @from) AS at, avg(busy_percent::float8) AS busy,
        avg(hotspot_celsius::float8) AS celsius, avg(clock_mhz::float8) AS mhz,
        avg(greatest(heat_throttled_percent, power_throttled_percent)::float8) AS throttled
    FROM job_load
    WHERE job_key = @job AND host_key = ANY (@hosts::uuid[]) AND window_end >= @from AND sampled_at >= @from
    GROUP BY at, host_key, pci_address
), held AS (
    SELECT date_bin(@step, sampled_at, @from) AS at, avg(vram_bytes::float8) / 2 ^ 30 AS vram
    FROM job_memory
    WHERE job_key = @job AND host_key = ANY (@hosts::uuid[]) AND window_end >= @from
        AND sampled_at BETWEEN @from AND @to
    GROUP BY at, host_key, node_id
)
SELECT at, busy, vram, celsius, mhz, throttled
FROM (
    SELECT at, ARRAY[max(busy), min(busy), avg(busy)] AS busy,
        ARRAY[max(celsius), min(celsius), avg(celsius)] AS celsius, ARRAY[max(mhz), min(mhz), avg(mhz)] AS mhz,
        ARRAY[max(throttled), min(throttled), avg(throttled)] AS throttled
    FROM cards GROUP BY at
) busy
FULL JOIN (SELECT at, ARRAY[max(vram), min(vram), avg(vram)] AS vram FROM held GROUP BY at) vram USING (at)
