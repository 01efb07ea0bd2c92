package main

import "github.com/grafana/grafana-foundation-sdk/go/units"

// Each title names a query in the board's file. A row is 24 wide.

// The least steps of a chart: the rollups are hourly, and a step of samples should hold a few.
const hourly, sampled = "1h", "30s"

func capacity() *board {
	b := newBoard("capacity", "Capacity", "now-30d")
	b.chooseSeveral("Cluster", "clusters")
	b.chooseSeveral("Model", "models")
	b.figures("Now", 8, units.NoUnit)
	b.figures("In this period", 16, units.PercentUnit)
	b.chart("Cards", 24, hourly, units.NoUnit)
	b.chart("Granted, by model", 12, hourly, units.PercentUnit)
	b.table("Inventory", 12, 9)
	b.table("Card-hours by user", 12, 10)
	b.table("Jobs that left the most idle", 12, 10)
	return b
}

func job() *board {
	b := newBoard("job", "Job post-mortem", "now-6h")
	b.ask("Job id", "id")
	b.chooseKey("Job", "job")
	b.table("Summary", 24, 4)
	b.table("Verdict", 24, 4)
	b.table("Findings", 24, 6)
	b.table("From grant to use", 24, 10)
	b.chart("Busy", 12, sampled, units.Percent)
	b.chart("VRAM", 12, sampled, units.BytesIEC)
	b.chart("Heat", 8, sampled, units.Celsius)
	b.chart("Clock", 8, sampled, "suffix: MHz")
	b.chart("Throttling", 8, sampled, units.Percent)
	b.marks("Faults and resets")
	b.table("Top kernels", 24, 10)
	b.table("Errors of its cards", 12, 6)
	b.table("No data", 12, 6)
	return b
}

func host() *board {
	b := newBoard("host", "Host", "now-6h")
	b.chooseKey("Host", "host")
	b.table("Collector", 24, 4)
	b.table("Findings", 24, 5)
	b.chart("Busy", 8, sampled, units.Percent)
	b.chart("VRAM", 8, sampled, units.BytesIEC)
	b.chart("Power", 8, sampled, units.Watt)
	b.chart("Heat", 8, sampled, units.Celsius)
	b.chart("Clock", 8, sampled, "suffix: MHz")
	b.chart("Throttling", 8, sampled, units.Percent)
	b.marks("Faults and resets")
	b.table("Cards", 16, 10)
	b.table("GPUs now", 8, 10)
	b.table("Jobs", 14, 10)
	b.table("Error counters", 10, 10)
	return b
}

func pipeline() *board {
	b := newBoard("pipeline", "Pipeline health", "now-7d")
	b.figures("Hosts", 9, units.NoUnit)
	b.figures("Messages", 9, units.NoUnit)
	b.figures("Delay", 6, units.Seconds)
	b.chart("Coverage", 18, hourly, units.PercentUnit)
	b.table("Collector versions", 6, 9)
	b.table("Collectors", 24, 10)
	b.table("Collector runs", 24, 10)
	return b
}
