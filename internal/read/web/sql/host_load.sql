-- The highest, lowest and mean of the host's cards in each step.
WITH cards AS (
    SELECT date_bin(@step, sampled_at, @from) AS at, avg(busy_percent) AS busy, avg(vram_bytes) / 2 ^ 30 AS vram,
        avg(hotspot_celsius::float8) AS celsius, avg(clock_mhz::float8) AS mhz,
        avg(greatest(heat_throttled_percent, power_throttled_percent)::float8) AS throttled
    FROM gpu_samples
    WHERE host_key = @host AND window_end >= @from AND sampled_at BETWEEN @from AND @to
    GROUP BY at, pci_address
)
SELECT at, ARRAY[max(busy), min(busy), avg(busy)]::float8[] AS busy, ARRAY[max(vram), min(vram), avg(vram)] AS vram,
    ARRAY[max(celsius), min(celsius), avg(celsius)] AS celsius, ARRAY[max(mhz), min(mhz), avg(mhz)] AS mhz,
    ARRAY[max(throttled), min(throttled), avg(throttled)] AS throttled
FROM cards
GROUP BY at
