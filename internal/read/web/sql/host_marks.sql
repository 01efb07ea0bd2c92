SELECT happened_at AS at, event = 'page_fault' AS is_fault, concat_ws(': ', pci_address, detail) AS words
FROM gpu_events
WHERE host_key = @host AND happened_at BETWEEN @from AND @to AND event IN ('page_fault', 'reset_began')
ORDER BY happened_at DESC LIMIT 100
