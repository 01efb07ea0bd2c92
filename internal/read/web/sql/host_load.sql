-- The highest, lowest and mean of the host's cards in each step.
WITH cards AS (
    SELECT date_bin(@step, sampled_at, @from) AS at, avg(busy_percent) AS busy, avg(vram_bytes) / 2 ^ 30 AS vram
    FROM gpu_samples
    WHERE host_key = @host AND window_end >= @from AND sampled_at BETWEEN @from AND @to
    GROUP BY at, pci_address
)
SELECT at, ARRAY[max(busy), min(busy), avg(busy)]::float8[] AS busy, ARRAY[max(vram), min(vram), avg(vram)] AS vram
FROM cards
GROUP BY at
