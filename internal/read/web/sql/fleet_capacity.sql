-- Cards in each state, as the mean of each step's hours. A step in which no collector reported has no row.
SELECT date_bin(@step, hour, @from) AS at,
    ARRAY[
        sum(granted_hours) / count(DISTINCT hour),
        sum(touched_hours) / count(DISTINCT hour),
        sum(busy_hours) / count(DISTINCT hour),
        sum(present_hours + no_data_hours) / count(DISTINCT hour),
        sum(present_hours) / count(DISTINCT hour)
    ]::float8[] AS values
FROM capacity_hourly
WHERE hour >= @from AND hour < @to AND @model IN ('', model)
GROUP BY at
HAVING sum(present_hours) > 0
