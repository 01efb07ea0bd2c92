-- Takes the windows apart into one row for each card and sample.
-- Needs:  sample_window
-- Reads:  sample_window, slice, cache.card
-- Writes: reading
INSERT INTO reading (
    window_id, series, host_key, hour, model, card, at, weight, busy, partition_busy, energy,
    clock, hotspot, by_heat, by_power)
WITH card AS (
    -- A sample stands for the time between two of its window, or for 10 s if it is alone.
    SELECT window_id, host_key, during, offset_ms, listed.*,
        coalesce(offset_ms[cardinality(offset_ms)]::float8 / nullif(cardinality(offset_ms) - 1, 0), 10000) AS weight,
        CASE WHEN model LIKE 'MI250%' THEN coalesce(0 < ANY (power_watts), false) END AS has_meter
    FROM sample_window w, LATERAL (
        SELECT model, pci_address AS card, busy_percent, power_watts, joules, partition_busy, clock_mhz,
            hotspot_celsius, by_power, by_chip_heat, by_memory_heat, by_regulator_heat, by_prochot
        FROM unnest(cards, sensors) told
        JOIN cache.card ON topology_key = w.topology_key AND pci_address = rules.card_address(domain, location_id)
        OFFSET 0 -- so that each topology is looked up, and the fleet's are not scanned
    ) listed
), paired AS MATERIALIZED ( -- so that this is done once for each window, and not for each sample
    -- An MI250 is two cards, of which the first on the bus reports the power of both, and the second none.
    SELECT *, row_number() OVER on_bus AS series,
        lag(has_meter) OVER on_bus AND NOT has_meter AS is_second,
        CASE WHEN lag(has_meter) OVER on_bus AND NOT has_meter THEN lag(busy_percent) OVER on_bus
            WHEN has_meter AND NOT lead(has_meter) OVER on_bus THEN lead(busy_percent) OVER on_bus
        END AS other_busy,
        lag(power_watts) OVER on_bus AS first_watts, lag(joules) OVER on_bus AS first_joules
    FROM card
    WINDOW on_bus AS (PARTITION BY window_id ORDER BY card)
)
SELECT window_id, series, p.host_key, hour, model, card, at, weight, busy,
    rules.partitions_at(partition_busy, i, cardinality(offset_ms)),
    round(CASE WHEN other_busy IS NULL THEN metered
        ELSE metered * rules.draw(busy) / (rules.draw(busy) + rules.draw(rules.busy(other_busy[i]))) END),
    nullif(clock_mhz[i], -1), nullif(hotspot_celsius[i], -1),
    rules.by_heat(by_chip_heat[i], by_memory_heat[i], by_regulator_heat[i], by_prochot[i]), nullif(by_power[i], -1)
FROM paired p
CROSS JOIN generate_subscripts(offset_ms, 1) i
CROSS JOIN LATERAL (
    SELECT lower(during) + offset_ms[i] * interval '1 millisecond' AS at, rules.busy(busy_percent[i]) AS busy,
        CASE WHEN is_second THEN rules.millijoules(first_joules[i], first_watts[i], weight)
            ELSE rules.millijoules(joules[i], power_watts[i], weight) END AS metered
) sample
JOIN slice ON slice.host_key = p.host_key AND hour = date_bin('1 hour', at, 'epoch')
WHERE upper(during) > count_after AND (busy IS NOT NULL OR metered IS NOT NULL);
