SELECT model, round(100 * busy_hours / nullif(sampled_hours, 0))::integer AS busy_percent,
    round(peak_vram_bytes / 1073741824.0, 1) AS peak_vram_gib, energy_kwh
FROM job_usage WHERE job_key = $1 AND (sampled_hours > 0 OR peak_vram_bytes IS NOT NULL OR energy_kwh > 0)
ORDER BY model
