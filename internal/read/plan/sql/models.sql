-- A plan is about what is to come, so it takes today's prices.
SELECT model, coalesce(processor, '') AS processor, coalesce(vram_bytes, 0)::bigint AS vram_bytes,
    divides_into, card_hour
FROM gpu_models
FULL JOIN (
    SELECT model, card_hour FROM prices WHERE cluster = @cluster AND during @> (now() AT TIME ZONE 'UTC')::date
) price USING (model)
